"""The SLURM executor, on a real one-node cluster that listens on loopback."""

import os
import signal
import socket
import subprocess
from importlib import import_module

import pandas as pd
import pytest

import yoked
from yoked.executors import open_executor

from helpers import find_program, require_dependency, simulate_records, wait_until

SLURM_CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={directory}/munge.socket
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation={directory}
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=10000
PartitionName=short Nodes=ALL Default=YES State=UP
"""


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def write_configuration(directory):
    configuration = SLURM_CONFIGURATION.format(
        host=socket.gethostname().partition(".")[0],
        directory=directory,
        controller_port=find_free_port(),
        node_port=find_free_port(),
    )
    (directory / "slurm.conf").write_text(configuration)
    (directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (directory / "munge.key").write_bytes(os.urandom(64))


def start_munge(directory):
    return subprocess.Popen(
        [
            find_program("munged"),
            "--foreground",
            "--force",
            f"--socket={directory}/munge.socket",
            f"--key-file={directory}/munge.key",
            f"--pid-file={directory}/munge.pid",
            f"--seed-file={directory}/munge.seed",
        ]
    )


@pytest.fixture(autouse=True)
def slurm_cluster(tmp_path_factory, monkeypatch):
    require_dependency(os.geteuid() == 0, "root, to start SLURM")
    directory = tmp_path_factory.mktemp("slurm")
    write_configuration(directory)
    monkeypatch.setenv("SLURM_CONF", str(directory / "slurm.conf"))
    daemons = [start_munge(directory)]
    try:
        wait_until((directory / "munge.socket").exists)
        for name in ("slurmctld", "slurmd"):
            daemons.append(subprocess.Popen([find_program(name), "-D"]))
        wait_until(lambda: "idle" in subprocess.getoutput("sinfo --noheader --format=%T"))
        yield
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_jobs_use_the_import_path_of_the_submitting_process(tmp_path, monkeypatch):
    script_directory = tmp_path / "my scripts"
    script_directory.mkdir()
    (script_directory / "user_job.py").write_text("def double_value(value): return 2 * value\n")
    (tmp_path / "yoked.py").write_text("raise ImportError('not the installed package')")
    monkeypatch.syspath_prepend(script_directory)
    monkeypatch.chdir(tmp_path)
    with open_executor(1, "slurm", tmp_path) as executor:
        assert executor.run_jobs(import_module("user_job").double_value, [21], "Testing") == [42]


def test_cluster_gives_the_results_of_one_and_two_local_workers(tmp_path):
    records = simulate_records(tmp_path, "restless", "model:kalman+P", episodes=4)

    def fit_parameters(directory_name, **options):
        fits = yoked.fit(records, model="kalman,kalman+P", out=tmp_path / directory_name, **options)
        return fits.parameters

    expected = fit_parameters("serial", jobs=1)
    parallel_parameters = fit_parameters("parallel", jobs=2)
    pd.testing.assert_frame_equal(parallel_parameters, expected, check_exact=True)
    cluster_parameters = fit_parameters(
        "cluster", jobs=2, cluster="partition=short,time=5,memory=1"
    )
    pd.testing.assert_frame_equal(cluster_parameters, expected, check_exact=True)
    assert not (tmp_path / "cluster/slurm").exists()
    with pytest.raises(yoked.YokedError, match=r"SLURM refused.*partition"):
        yoked.fit(records, model="kalman+E", out=tmp_path / "cluster", cluster="partition=absent")


def test_error_names_the_jobs_that_raise_or_are_killed(tmp_path):
    def run_job(name):
        if name == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "failing":
            raise ValueError("invalid job")
        (tmp_path / name).touch()

    with (
        open_executor(2, "slurm", tmp_path) as executor,
        pytest.raises(yoked.YokedError, match=r"cluster: failing, killed \(invalid job"),
    ):
        executor.run_jobs(run_job, ["failing", "killed", "successful"], "Testing")
    assert (tmp_path / "successful").exists()


def test_jobs_are_independent_of_an_enclosing_job_and_are_all_listed(tmp_path, monkeypatch):
    """The test runs as root, to whom no partition is hidden, so it checks squeue's options."""
    commands = []
    original_run = subprocess.run

    def record_command(command, **options):
        commands.append(command)
        return original_run(command, **options)

    monkeypatch.setenv("SLURM_CPU_BIND", "mask_cpu:0xF0000")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setattr("yoked.executors.slurm._QUEUE_POLL_SECONDS", 0)
    monkeypatch.setattr(subprocess, "run", record_command)
    with open_executor(1, "slurm", tmp_path) as executor:
        assert executor.run_jobs(os.getenv, ["SLURM_MEM_PER_CPU"], "Testing") == [None]
    assert os.environ["SLURM_MEM_PER_CPU"] == "100"
    assert {"--all" in command for command in commands if command[0] == "squeue"} == {True}
