import pytest

from inferfleet.host.vendors import kernel, pci


@pytest.fixture(autouse=True)
def plug(tmp_path, monkeypatch):
    """A host with no PCI device and no module loaded. Calling this adds a device, and returns its folder."""
    monkeypatch.setattr(pci, "DEVICES", tmp_path / "pci")
    monkeypatch.setattr(kernel, "LOADED", tmp_path / "module")

    def add(device_id, kind):
        folder = tmp_path / "pci" / f"0000:{len(list(tmp_path.glob('pci/*'))) + 1:02x}:00.0"
        folder.mkdir(parents=True)
        for name, value in zip(("vendor", "device", "class"), (*device_id.split(":"), f"{kind}00")):
            (folder / name).write_text(f"0x{value}\n")
        return folder

    return add
