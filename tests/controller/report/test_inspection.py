import pytest

from inferfleet.controller.report.inspection import completed, describe, file_text


@pytest.mark.parametrize(
    "text",
    [
        "https://bob:S3CRET@h.invalid/x",
        "--api-key=S3CRET",
        "HF_TOKEN=S3CRET",
        "| vllm --pass S3CRET |",
        "MYSQL_PASSWD=S3CRET",
        "--ssl-passphrase S3CRET",
        "--apikey S3CRET",
        "--no-passwd --api-key S3CRET",
    ],
)
def test_the_file_has_no_secret_that_an_error_quotes(text):
    written = file_text({"a": {"inspection": completed({"obstacles": []}, [text], {})}, "b": {"msg": text}})
    assert (written.count("********"), written.count("S3CRET")) == (2, 0)


@pytest.mark.parametrize(("vendor", "cards"), [("cpu", "none"), ("nvidia", "none that the nvidia driver lists")])
def test_cards_without_a_driver_are_not_called_absent(vendor, cards):
    found = {"system": {}, "python": "3", "pci": [], "vendor": vendor, "cards": [], "notes": [], "obstacles": []}
    assert f"Cards: {cards}\n" in describe(found)
