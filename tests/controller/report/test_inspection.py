import pytest

from inferfleet.controller.report.inspection import completed, file_text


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
