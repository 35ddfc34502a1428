import json

import polars as pl
import pytest
from confluent_kafka import TopicPartition

from tapshift.places import UNLOCATED
from tests.support.needs import eventually, real_data
from tests.support.topics import send, taps


def kafka_flags(broker, topic):
    return ["--timezone", "Asia/Shanghai", "--kafka", broker.bootstrap, "--topic", topic]


def received(service):
    return sum(source["received"] for source in service.get("/v1/status")["sources"])


def test_status_and_rejects_account_for_a_file(tapshift, db, tmp_path):
    file = tmp_path / "taps.csv"
    file.write_text(
        "id,time,stop\n1,2025-11-12 08:00,A\n1,2025-11-12 08:00,A\n"
        "2,2025-11-13 09:00,\n3,1970-01-01 00:00,A\n"
    )
    tapshift("load", file, "--db", db, "--timezone", "Europe/Lisbon")
    (source,) = tapshift("status", "--db", db, "--format", "json").json()["sources"]
    sums = [source[name] for name in ("received", "counted", "repeated", "rejected", "unlocated")]
    assert sums == [4, 2, 1, 1, 1]
    assert source["reasons"] == {"dated before 2000-01-01": 1}
    assert "2 service days, 2025-11-12..2025-11-13" in tapshift("status", "--db", db).out
    (reject,) = tapshift("rejects", "--db", db, "--format", "json").json()
    assert (reject["reason"], reject["file"][-8:]) == ("dated before 2000-01-01", "taps.csv")
    assert "no rejects" in tapshift("rejects", "--db", db, "--source", "http").err
    assert "no Kafka broker" in tapshift("rejects", "retry", "--db", db).error


@pytest.mark.xdist_group("kafka")
def test_shenzhen_through_kafka_gives_its_known_totals(broker, topic, serve, db):
    rows = pl.read_csv(real_data("exports/shenzhen.csv"), infer_schema=False).to_dicts()
    send(broker, topic, [json.dumps(row).encode() for row in rows], partitions=3)
    columns = ["time=deal_date", "stop=station", "action=deal_type"]
    actions = ["--entry", "地铁入站", "--entry", "巴士", "--exit", "地铁出站"]
    service = serve(*kafka_flags(broker, topic), *(f"--column={c}" for c in columns), *actions)
    eventually(lambda: received(service) == 37_000)
    counts = pl.DataFrame(service.get("/v1/counts", every="day"))
    assert counts.select("entries", "exits").sum().row(0) == (27_739, 9_261)
    assert counts.filter(stop=UNLOCATED).select("entries", "exits").sum().row(0) == (737, 798)
    assert service.get("/readyz") == {"status": "ok"}
    assert service.get("/v1/status")["sources"][0]["lag"] == 0
    assert service.stop() == 0
    assert rows[0]["card_no"].encode() not in db.read_bytes() + service.log.encode()


@pytest.mark.xdist_group("kafka")
def test_one_command_counts_the_rejects_once_the_mapping_is_mended(
    broker, topic, serve, db, tapshift, monkeypatch
):
    renamed = [payload.replace(b'"time"', b'"at"') for payload in taps(6)]
    send(broker, topic, [*renamed, *taps(30), *renamed, b"?"], partitions=3)
    service = serve(*kafka_flags(broker, topic))
    eventually(lambda: received(service) == 43)
    assert service.stop() == 0
    for deleted in broker.admin.delete_records([TopicPartition(topic, 1, 1)]).values():
        deleted.result()

    monkeypatch.setenv("TAPSHIFT_KAFKA", broker.bootstrap)
    monkeypatch.setenv("TAPSHIFT_COLUMN", "time=at")
    for client, counted in (("kafka-python", 11), ("confluent-kafka", 0)):
        monkeypatch.setenv("TAPSHIFT_KAFKA_CLIENT", client)
        (again,) = tapshift("rejects", "retry", "--db", db, "--format", "json").json()
        assert (again["counted"], again["rejected"], again["gone"]) == (counted, 1, 1)
    (source,) = tapshift("status", "--db", db, "--format", "json").json()["sources"]
    assert (source["received"], source["counted"], source["rejected"]) == (43, 41, 2)
