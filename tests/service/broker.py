"""A real Apache Kafka broker on loopback: one KRaft node, run from the jars that pom.xml names."""

import socket
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import ROOT, free_ports, program

JARS = ROOT / ".tools/kafka"
USER, PASSWORD = "meters", "a-password-for-tests"

_PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{control}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:{plain},SASL_SSL://127.0.0.1:{secure},CONTROLLER://127.0.0.1:{control}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={scram} required;
ssl.keystore.type=PEM
ssl.keystore.location={folder}/both.pem
log.dirs={folder}/logs
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=2000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.cleaner.dedupe.buffer.size=2097152
"""


def certificate(folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    words = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *words.split(), "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    return cert, key


def wait_for(found, what, seconds=90):
    """Time in which the machine was suspended does not count."""
    left = seconds
    while left > 0:
        began = time.monotonic()
        if result := found():
            return result
        time.sleep(0.1)
        left -= min(time.monotonic() - began, 2)
    raise AssertionError(f"Waited {seconds} s in vain for {what() if callable(what) else what}")


class Broker:
    def __init__(self, folder):
        _fetch_jars()
        self._folder, (self.port, secure, control) = Path(folder), free_ports(3)
        self.address = f"127.0.0.1:{self.port}"
        self.url, self.secure_url = f"kafka://{self.address}", f"kafka+tls://127.0.0.1:{secure}"
        self.ca, key = certificate(self._folder)
        (self._folder / "both.pem").write_text(key.read_text() + self.ca.read_text())
        self._properties = self._folder / "server.properties"
        scram = "org.apache.kafka.common.security.scram.ScramLoginModule"
        self._properties.write_text(
            _PROPERTIES.format(plain=self.port, secure=secure, control=control, folder=folder, scram=scram)
        )
        user = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        words = ["format", "-t", "bG9hZGtpbi10ZXN0LWJya2", "-c", self._properties, "--add-scram", user]
        assert self._java("kafka.tools.StorageTool", *words).wait() == 0, self._log()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        def listens():
            assert self._process.poll() is None, self._log()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        self._process = self._java("kafka.Kafka", self._properties)
        wait_for(listens, "the broker")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def log_file(self, topic, partition=0):
        return self._folder / f"logs/{topic}-{partition}/{0:020}.log"

    def _java(self, *words):
        options = [
            "-Xmx400m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        ]
        with (self._folder / "broker.log").open("ab") as log:
            return subprocess.Popen(
                [program("java"), *options, "-cp", f"{JARS}/*", *words], stdout=log, stderr=log
            )

    def _log(self):
        return (self._folder / "broker.log").read_text()


def _fetch_jars():
    if not JARS.is_dir():
        JARS.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=JARS.parent) as draft:
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={draft}/jars"]
            subprocess.run(
                [program("mvn"), "-q", "-B", "-f", Path(__file__).with_name("pom.xml"), *goal], check=True
            )
            Path(draft, "jars").rename(JARS)
