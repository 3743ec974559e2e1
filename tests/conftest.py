import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import lakelore

from support.azure import Azurite
from support.lakes import write
from support.output import read_docs
from support.servers import answering, forward, free_port, serving

CLOUD_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "DATABRICKS_", "PYICEBERG_", "OPENLINEAGE_", "LAKELORE_STORE")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Only one worker starts Spark, only one the browser, and `make quick` starts no server."""
    for item in items:
        if {"spark_session", "s3_endpoint", "azurite_server"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if "spark_session" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("spark"))
        if item.path.parent.name == "browser":
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _no_real_cloud(tmp_path_factory):
    """No test sees the developer's credentials, or asks a metadata service for any."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(CLOUD_VARIABLES)]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
        patch.setenv("AZURE_STORAGE_ENDPOINT", "http://127.0.0.1:9")
        patch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "ZHVtbXk=")
        patch.setenv("GOOGLE_BASE_URL", "http://127.0.0.1:9")
        patch.setenv("GOOGLE_BEARER_TOKEN", "dummy-token")
        patch.setenv("DATABRICKS_CONFIG_FILE", os.devnull)
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setenv("LAKELORE_STORE", str(tmp_path_factory.mktemp("store")))
        patch.setenv("LAKELORE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _own_store(_no_real_cloud, tmp_path_factory, monkeypatch):
    """No test sees what another has tracked or cached."""
    monkeypatch.setenv("LAKELORE_STORE", str(tmp_path_factory.getbasetemp() / f"store-{uuid.uuid4().hex}"))
    monkeypatch.setenv("LAKELORE_CACHE", str(tmp_path_factory.getbasetemp() / f"cache-{uuid.uuid4().hex}"))


@pytest.fixture
def lake(tmp_path):
    (tmp_path / "lake").mkdir()
    return tmp_path / "lake"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def catalog(lake, out):
    """Catalogs the lake, and returns its documents by name."""

    def generate(exact=False, **options):
        assert lakelore.generate(lake, out, **options).failures == []
        return read_docs(out, exact)

    return generate


@pytest.fixture
def document(lake, catalog):
    """Writes rows as the table `t`, and returns its document."""
    return lambda data, **options: write(lake / "t", data) and catalog(**options)["t"]


@pytest.fixture(scope="session")
def s3_endpoint():
    port = free_port()
    # With -P, its neighbours do not shadow the packages of their names, such as azure.
    command = [sys.executable, "-P", str(Path(__file__).parent / "support/s3_server.py")]
    with serving([*command, "-H", "127.0.0.1", "-p", str(port)], port):
        yield f"http://127.0.0.1:{port}"


class Bucket:
    KEY, SECRET = "dummy-access-key", "dummy-secret-value"

    def __init__(self, endpoint):
        import boto3

        self.endpoint, self.name = endpoint, f"lake-{uuid.uuid4().hex[:8]}"
        self.uri = f"s3://{self.name}"
        self.client = boto3.client(
            "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=self.KEY, aws_secret_access_key=self.SECRET
        )
        self.client.create_bucket(Bucket=self.name)

    def upload(self, folder, prefix):
        for file in Path(folder).rglob("*"):
            if file.is_file():
                key = f"{prefix}/{file.relative_to(folder).as_posix()}".lstrip("/")
                self.client.put_object(Bucket=self.name, Key=key, Body=file.read_bytes())
        return f"{self.uri}/{prefix}"


@pytest.fixture
def bucket(s3_endpoint, monkeypatch):
    """An empty bucket, with the environment set up to reach it."""
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3_endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", Bucket.KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", Bucket.SECRET)
    return Bucket(s3_endpoint)


@pytest.fixture
def in_front_of_s3(bucket):
    """Puts a server before moto, which answers the requests for which `interfere` has an answer."""
    with ExitStack() as servers:

        def start(interfere):
            signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=x/20240101/us-east-1/s3/aws4_request"}
            return servers.enter_context(answering(lambda r: interfere(r) or forward(r, bucket.endpoint, **signed)))

        yield start


@pytest.fixture(scope="session")
def azurite_server(tmp_path_factory):
    tools = Path(__file__).parents[1] / ".venv/node_modules/.bin"
    if not (program := shutil.which("azurite-blob", path=f"{tools}{os.pathsep}{os.environ['PATH']}")):
        pytest.skip("Azurite is not installed; `make test` installs it where npm is present")
    folder, port = tmp_path_factory.mktemp("azurite"), free_port()
    certificate = "req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=127.0.0.1"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run(["openssl", *certificate.split(), *extensions.split()], cwd=folder, check=True, capture_output=True)
    flags = "--inMemoryPersistence --disableTelemetry --skipApiVersionCheck --silent --oauth basic"
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", str(port), *flags.split()]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"{Azurite.ACCOUNT}:{Azurite.KEY}"}
    with serving([*command, "--cert", "cert.pem", "--key", "key.pem"], port, cwd=folder, env=environment):
        yield f"https://127.0.0.1:{port}/{Azurite.ACCOUNT}", str(folder / "cert.pem")


@pytest.fixture
def azure(azurite_server, monkeypatch):
    """An empty container."""
    monkeypatch.setenv("SSL_CERT_FILE", azurite_server[1])
    return Azurite(*azurite_server)


@pytest.fixture(scope="session")
def spark_session(tmp_path_factory):
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def spark(spark_session):
    """Real Spark. It is not left as the active session, which would change how other tests' names are resolved."""
    yield spark_session
    spark_session._jvm.SparkSession.clearActiveSession()
