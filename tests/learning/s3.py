"""SeaweedFS, an S3-compatible object store, on loopback."""

import json
import socket
from contextlib import contextmanager

import pytest
from pyarrow import fs

from benchmarks.faults.process import Process, wait_until
from nextfix_services.broker.node import free_port
from tests.deploy.programs import program

KEY, SECRET = "test-key", "test-secret"
REGION = "us-east-1"


@contextmanager
def object_store(folder):
    """Yield a function that gives the URI of a path in its one bucket."""
    login = {"accessKey": KEY, "secretKey": SECRET}
    user = {"name": "test", "credentials": [login], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    ports = {
        f"{part}.{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("port", "port.grpc")
    }
    options = {
        **ports,
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "s3": "true",
        "s3.config": folder / "users.json",
        "s3.port.iceberg": 0,
    }
    flags = [f"-{name}={value}" for name, value in options.items()]
    # Each volume takes seconds to make, and one is enough.
    weed = ("env", "WEED_MASTER_VOLUME_GROWTH_COPY_1=1", program("weed"))
    server = Process([*weed, "server", *flags], folder / "log")
    endpoint = f"127.0.0.1:{ports['s3.port']}"

    def listens():
        assert server.exit_status is None, server.log
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        try:
            wait_until(listens, "the object store")
            store = fs.S3FileSystem(
                access_key=KEY,
                secret_key=SECRET,
                region=REGION,
                scheme="http",
                endpoint_override=endpoint,
                allow_bucket_creation=True,
            )
            store.create_dir("fleet")
            query = f"endpoint_override={endpoint}&scheme=http&region={REGION}"
            yield lambda path: f"s3://fleet/{path}?{query}"
        finally:
            server.kill()
