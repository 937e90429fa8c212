import pytest

from inferfleet.host.base.errors import FleetError
from inferfleet.host.vendors.detection import facts

NOT_CARDS = [
    ("1a03:2000", "0300"),  # a management board's graphics
    ("19e5:1711", "0300"),  # Huawei's
    ("19e5:1822", "0200"),  # Huawei's network card
    ("10de:22a3", "0680"),  # NVSwitch
    ("10de:1aef", "0403"),  # a GeForce's sound
    ("1002:164e", "0380"),  # a Ryzen's graphics
    ("1d22:1380", "0180"),  # Baidu's cloud disk
    ("1d94:1450", "0600"),  # a Hygon CPU's bridge
    ("1e3e:0100", "0604"),  # a switch
]


def detect(vendor=None, device_ids=()):
    found = facts({"vendor": vendor, "device_ids": list(device_ids)})
    return found["vendor"], found["card_count"]


@pytest.fixture(autouse=True)
def _other_devices(plug):
    for device in NOT_CARDS:
        plug(*device)


def test_a_vendors_other_devices_are_not_cards():
    assert detect() == ("cpu", 0)


@pytest.mark.parametrize(
    ("vendor", "device_id", "kind"),
    [
        ("iluvatar", "1e3e:0002", "1200"),
        ("kunlun", "1d22:3688", "0780"),
        ("kunlun", "2057:3686", "0780"),
        ("nvidia", "10de:2330", "0302"),
        ("nvidia", "10de:2684", "0300"),
        ("amd", "1002:74a1", "1200"),
        ("amd", "1002:740f", "0380"),
        ("ascend", "19e5:d802", "1200"),
    ],
)
def test_cards_are_counted(plug, vendor, device_id, kind):
    plug(device_id, kind)
    plug(device_id, kind)
    assert detect() == detect(vendor) == (vendor, 2)


@pytest.mark.parametrize(
    ("title", "device_id"),
    [("MetaX", "9999:0a01"), ("Cambricon", "cabc:0370"), ("Hygon", "1d94:6211"), ("Moore Threads", "1ed5:0327")],
)
def test_a_vendor_without_a_role_is_named(plug, title, device_id):
    plug(device_id, "ff00")
    with pytest.raises(FleetError, match=f"{title} cards have no role yet"):
        detect()


def test_the_inventory_must_agree_with_pci(plug):
    plug("10de:2330", "0302")
    with pytest.raises(FleetError, match=r"accelerator_vendor is ascend.*1 of nvidia \(10de:2330"):
        detect("ascend")
    assert detect("cpu") == ("cpu", 0)


def test_two_vendors_need_a_choice(plug):
    plug("10de:1fb1", "0300")
    plug("19e5:d802", "1200")
    with pytest.raises(FleetError, match="several vendors"):
        detect()
    assert detect("ascend") == ("ascend", 1)


def test_an_unknown_card_can_be_named(plug):
    plug("1002:73df", "0300")
    assert detect("amd", ["1002:73df"]) == ("amd", 1)


def test_devices_meant_for_guests_are_left_out(plug):
    card = plug("1002:74a1", "1200")
    (plug("1002:74b5", "1200") / "physfn").symlink_to(card)
    (plug("1002:74a1", "1200") / "driver").symlink_to("../drivers/vfio-pci")
    assert detect() == ("amd", 1)
