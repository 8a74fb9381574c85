"""A local object store, for tests and benchmarks."""

import json
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.request import urlopen

import pyarrow.fs

from tests.support import free_ports


@contextmanager
def local_bucket(weed, folder, volume_megabytes=16):
    """The URL of an empty bucket on a SeaweedFS in `folder`, with its credentials in the environment."""
    services = ["master", "volume", "filer", "s3"]
    names = [f"{service}.port{kind}" for service in services for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    identity = {
        "name": "test",
        "credentials": [{"accessKey": "key", "secretKey": "secret"}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [weed, "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += [
        "-s3.port.iceberg=0",
        f"-master.volumeSizeLimitMB={volume_megabytes}",
        "-volume.max=40",
        "-volume.minFreeSpace=0",
    ]
    command += ["-master.raftHashicorp", *(f"-{name}={port}" for name, port in ports.items())]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, settings))
        log = stack.enter_context((folder / "weed.log").open("w"))
        server = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log, cwd=folder))
        stack.callback(server.kill)
        deadline = time.monotonic() + 90
        while True:
            try:
                urlopen(f"{endpoint}/status", timeout=2).close()
                break
            except OSError:
                assert server.poll() is None, (folder / "weed.log").read_text()
                assert time.monotonic() < deadline, "SeaweedFS did not start"
                time.sleep(0.2)
        files = pyarrow.fs.S3FileSystem(
            access_key="key",
            secret_key="secret",
            region="us-east-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        files.create_dir("meters")
        yield "s3://meters"
