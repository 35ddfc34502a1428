import pytest

from tapshift.errors import InputError
from tapshift.settings import read_settings


def test_targets_are_named_by_sort_and_order(monkeypatch):
    monkeypatch.setenv("TAPSHIFT_WEBHOOK", "http://a.test/x,y https://b.test")
    notify = ["slack://a/b/c", "https://hooks.test/key", "slack://d/e/f"]
    targets = read_settings(notify=notify).destinations()
    assert [each.name for each in targets] == ["webhook", "webhook-2", "slack", "notify", "slack-2"]
    assert targets[0].url.get_secret_value() == "http://a.test/x,y"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("webhook", "hunter2.test/hook"),
        ("webhook", "http://host:hunter2"),
        ("alertmanager", "ftp://hunter2.test"),
        ("notify", "hunter2"),
        ("webhook_secret", "whsec_hunter2!"),
        ("alertmanager_labels", "hunter2"),
        ("public_url", "javascript:hunter2"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(name, value):
    with pytest.raises(InputError, match=f"^{name}") as refusal:
        read_settings(**{name: value})
    assert "hunter2" not in str(refusal.value)
