import json
import subprocess
from contextlib import contextmanager, suppress

import pytest
from support.project import wait_until
from support.servers import free_port, need

from crawler.export.whole_files import WholeFiles

ACCESS_KEY, SECRET_KEY = "tester", "s3cret-of-the-bucket"


def prices(text):
    return [json.loads(line)["price"] for line in text.splitlines()]


def test_a_file_is_written_when_there_is_news_or_it_is_missing(shops):
    file = shops.folder / "out/shop.jsonl"
    shops.site("out/{site}.jsonl")
    shops.put({1: 1, 2: 2})
    shops.deliver()
    written = file.stat().st_ino
    assert shops.deliver() == [] and file.stat().st_ino == written
    shops.put({2: 3}, deleted=["1"])
    shops.project.deliver()
    assert prices(file.read_text()) == [3]
    file.unlink()
    with WholeFiles().open(file) as draft:  # as a kill leaves it
        draft.write(b"half")
    assert shops.deliver() == [] and prices(file.read_text()) == [3]
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    ("to", "cause"),
    [
        ("app.example/items", "expected a URL, or a file"),
        ("{start}.csv", "cannot have {start}"),
        ("stdout://a.csv", "no kind of destination"),
        ("sites/shop.yaml/a.csv", "cannot be written"),
    ],
)
def test_a_wrong_file(shops, to, cause):
    shops.site(to)
    shops.put({1: 1})
    assert cause in shops.deliver()[0]


def test_two_sites_do_not_overwrite_one_file(shops):
    for site, price in (("shop", 1), ("mart", 2)):
        shops.site("all.jsonl", site)
        shops.put({1: price}, site)
    assert shops.deliver() == [] and "put {site} in its name" in shops.deliver("mart")[0]
    assert prices((shops.folder / "all.jsonl").read_text()) == [1]


@contextmanager
def s3_server(folder, port, client):
    """SeaweedFS, with every port on loopback."""
    identity = {"name": "t", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    options = [
        "-ip=127.0.0.1",
        f"-dir={folder}",
        "-master.volumeSizeLimitMB=8",
        "-volume.max=20",
        "-volume.minFreeSpace=0",
    ]
    s3 = ["-s3", "-s3.config=s3.json", f"-s3.port={port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0"]
    sockets = ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([need("weed"), "server", *options, *ports, *s3, *sockets], cwd=folder, stderr=log)

    def answers():
        assert server.poll() is None, (folder / "log").read_text()[-2000:]
        with suppress(Exception):
            return client.list_buckets()

    try:
        wait_until(answers, seconds=120)
        yield
    finally:
        server.kill()
        server.wait()


@pytest.mark.slow
def test_s3_through_an_outage_and_a_wrong_key(shops, tmp_path_factory, monkeypatch, caplog):
    boto3, port = pytest.importorskip("boto3"), free_port()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    client = boto3.session.Session().client("s3")

    def stored():
        return prices(client.get_object(Bucket="lake", Key="shop/items.jsonl")["Body"].read())

    shops.site("s3://lake/{site}/items.jsonl")
    shops.put({1: 1})
    assert "Could not connect" in shops.deliver()[0]
    with s3_server(tmp_path_factory.mktemp("s3"), port, client):
        client.create_bucket(Bucket="lake")
        assert not shops.project.deliver()[0].problem and stored() == [1]
        shops.put({2: 2})
        shops.site(f"s3://{ACCESS_KEY}:wr0ng-key@lake/{{site}}/items.jsonl")
        assert "SignatureDoesNotMatch" in shops.deliver()[0] and stored() == [1]
        shops.site(f"s3://{ACCESS_KEY}:{SECRET_KEY}@lake/{{site}}/items.jsonl")
        assert shops.deliver() == [] and stored() == [1, 2]
    kept = caplog.text + str(shops.store.records_of("shop"))
    assert SECRET_KEY not in kept and "wr0ng-key" not in kept
