import pytest

from tapshift.errors import InputError
from tapshift.settings import read_settings


def test_flags_win_over_variables_and_variables_over_the_file(tmp_path, monkeypatch):
    file = tmp_path / "tapshift.toml"
    file.write_text('port = 1\ncountry = "PT"\ntimezone = "UTC"')
    monkeypatch.setenv("TAPSHIFT_PORT", "2")
    monkeypatch.setenv("TAPSHIFT_COUNTRY", "ES")
    settings = read_settings(file, port="3")
    assert (settings.port, settings.country, settings.timezone) == (3, "ES", "UTC")


@pytest.mark.parametrize(
    ("text", "cause"), [("prot = 1", "prot: no such name"), ("port = ", "cannot read the settings")]
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, cause):
    (tmp_path / "tapshift.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_settings(tmp_path / "tapshift.toml")


def test_a_refused_secret_is_not_repeated():
    with pytest.raises(InputError, match="token") as refusal:
        read_settings(token="s3cr3t")
    assert "s3cr3t" not in str(refusal.value)


def test_the_port_that_kubernetes_sets_for_a_service_of_our_name_is_ignored(monkeypatch, tmp_path):
    monkeypatch.setenv("TAPSHIFT_PORT", "tcp://10.0.0.1:80")
    (tmp_path / "settings.toml").write_text("port = 9000")
    assert read_settings().port == 8470
    assert read_settings(tmp_path / "settings.toml").port == 9000
