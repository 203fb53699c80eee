"""The services of docker/compose.yaml as plain processes, each on a free port of loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from small_experiment import ROOT
from watching import eventually

from sumsift.flows.services.child_process import child_process

HOST = "127.0.0.1"
SECRETS = {"POSTGRES_PASSWORD": "pg-3f9a1c77e2", "S3_SECRET": "s3-b41d09aa56"}
_FOLDERS = [Path(sys.executable).parent, ROOT / ".servers" / "bin", *os.get_exec_path()]
_FOLDERS += sorted(Path("/usr/lib/postgresql").glob("*/bin"))
PATH = os.pathsep.join(map(str, _FOLDERS))


def program(name):
    found = shutil.which(name, path=PATH)
    assert found, f"{name} is missing: see 'Tests' in docs/architecture.md"
    return found


def compose_config(*files, given=SECRETS):
    line = [program("docker-compose"), "--env-file", os.devnull]
    line += [word for file in ("compose.yaml", *files) for word in ("-f", file)]
    return subprocess.run(
        [*line, "config", "--format", "json"],
        cwd=ROOT / "docker",
        env={"EXPERIMENTS": str(ROOT / "experiments"), **given},
        capture_output=True,
        text=True,
    )


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


class Topology(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.config = folder, json.loads(compose_config().stdout)
        services = ["4200", "5000", "5432", "8333", "cpu-worker", "gpu-worker"]
        self.ports = dict(zip(services, free_ports(len(services)), strict=True))

    def environment(self, service):
        given = self.config["services"][service]["environment"]
        (home := self.folder / service).mkdir(exist_ok=True)
        return {name: self._local(value, service) for name, value in given.items()} | {
            "AWS_EC2_METADATA_DISABLED": "true",
            "PATH": PATH,
            "PREFECT_HOME": str(home / "prefect"),
            "SUMSIFT_HOME": str(home),
            "no_proxy": HOST,
        }

    def start(self, name):
        service, environment = self.config["services"][name], self.environment(name)
        command = [self._local(word, name) for word in service["command"]]
        if "healthcheck" not in service:
            shutil.copy(ROOT / "prefect.yaml", self.folder)
            subprocess.run(command, env=os.environ | environment, cwd=self.folder, check=True)
            return
        check = [self._local(word, name) for word in service["healthcheck"]["test"][1:]]
        self.keep(name, command, environment, check)

    def start_s3(self):
        service = self.config["services"]["s3"]
        command = ["weed", *(self._local(word, "s3") for word in service["command"])]
        others = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        ports = dict(zip([*others, "s3.port.grpc"], free_ports(7), strict=True))
        ports |= {"s3.port": self.ports["8333"], "s3.port.iceberg": 0}
        command += [f"-{flag}={port}" for flag, port in ports.items()]
        command += [f"-ip={HOST}", "-volume.minFreeSpace=1MiB", "-master.volumeSizeLimitMB=16"]
        check = [self._local(word, "s3") for word in service["healthcheck"]["test"][1:]]
        self.keep("s3", command, self.environment("s3"), check)

    def start_postgres(self):
        self.enter_context(
            _postgres(self.ports["5432"], self.config["configs"]["databases"]["content"])
        )

    def keep(self, name, command, environment, check):
        log = self.folder / f"{name}.log"
        process = self.enter_context(child_process(command, environment, log))

        def is_healthy():
            assert process.poll() is None, log.read_text()
            checked = subprocess.run(check, env=os.environ | environment, capture_output=True)
            return checked.returncode == 0

        eventually(is_healthy)

    def _local(self, text, service):
        ports = {**self.ports, "8080": self.ports.get(service)}
        text = re.sub(r"\b(postgres|s3|prefect|mlflow)(?=:\d)|localhost|0\.0\.0\.0", HOST, text)
        text = re.sub(r"\b(4200|5000|5432|8080|8333)\b", lambda port: str(ports[port[0]]), text)
        return re.sub(r"/data\b|/home/sumsift/state", str(self.folder / service), text)


@contextmanager
def _postgres(port, statements):
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with TemporaryDirectory() as folder:

        def run(name, *words, **options):
            line = [program(name), *words]
            subprocess.run(line, cwd=folder, user=user, check=True, text=True, **options)

        Path(folder, "password").write_text(SECRETS["POSTGRES_PASSWORD"])
        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "-D",
            "data",
            "-U",
            "sumsift",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-N",
        )
        run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-h {HOST} -p {port} -k ''", "start")
        try:
            login = f"postgresql://sumsift:{SECRETS['POSTGRES_PASSWORD']}@{HOST}:{port}/postgres"
            run("psql", "-v", "ON_ERROR_STOP=1", login, input=statements)
            yield
        finally:
            run("pg_ctl", "-D", "data", "-m", "fast", "stop")
