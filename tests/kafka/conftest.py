import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from tests.kafka.broker import Broker
from tests.kafka.pipes import PASSWORD, USER, Pipes
from tests.kafka.registry import Registry
from tests.server import Server


@pytest.fixture(scope="package")
def certificates(tmp_path_factory):
    """A folder with an authority, a stranger, and the first one's certificates for the broker and a client."""
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "stranger.pem")
    client, broker = authority.issue_cert("client.test"), authority.issue_cert("127.0.0.1")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    client.private_key_pem.write_to_path(folder / "client.key")
    # Kafka reads a key only as PKCS #8.
    key = serialization.load_pem_private_key(broker.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "broker.pem").write_bytes(key + broker.cert_chain_pems[0].bytes())
    return folder


@pytest.fixture(scope="package")
def broker(tmp_path_factory, certificates):
    modules = "org.apache.kafka.common.security"
    plain = f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
    scram = f"{modules}.scram.ScramLoginModule required;"
    logins = {"plain": plain, "scram-sha-256": scram, "scram-sha-512": scram}
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(certificates / "broker.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(certificates / "ca.pem"),
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(logins).upper(),
        **{
            f"listener.name.{listener}.{mechanism}.sasl.jaas.config": module
            for listener in ["sasl_ssl", "sasl_plaintext"]
            for mechanism, module in logins.items()
        },
    }
    folder = tmp_path_factory.mktemp("kafka")
    running = Broker(folder, ["SSL", "SASL_SSL", "SASL_PLAINTEXT"], settings, {USER: PASSWORD})
    yield running
    running.kill()


@pytest.fixture
def server(tmp_path, certificates):
    running = Server(tmp_path / "data", "--files", str(certificates))
    yield running
    running.stop()


@pytest.fixture
def pipes(server, broker):
    return Pipes(server, broker)


@pytest.fixture
def registry():
    running = Registry()
    yield running
    running.stop()
