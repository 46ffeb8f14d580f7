"""A real one-node Slurm on loopback, with its own munge key and state."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.programs import run

TASKS = 4


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Slurm did not get there in time"
        time.sleep(0.2)


def configuration(folder):
    host, user = socket.gethostname().partition(".")[0], getpass.getuser()
    return f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        SlurmUser={user}
        SlurmdUser={user}
        CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
        AuthInfo=socket={folder}/munge.socket,cred_expire=5
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        SchedulerParameters=sched_interval=1,batch_sched_delay=0
        MailProg=/bin/true
        StateSaveLocation={folder}
        SlurmdSpoolDir={folder}/spool
        SlurmctldPidFile={folder}/slurmctld.pid
        SlurmdPidFile={folder}/slurmd.pid
        NodeName={host} NodeAddr=127.0.0.1 CPUs={TASKS}
        PartitionName=all Nodes=ALL Default=YES
    """


@contextlib.contextmanager
def slurm_cluster():
    """Yields the environment in which sbatch and the rest reach it."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        (folder / "slurm.conf").write_text(configuration(folder))
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        env = {"SLURM_CONF": str(folder / "slurm.conf")}

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | env))
            stack.callback(process.terminate)

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("/usr/sbin/munged", "-F", "-f", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        start("/usr/sbin/slurmctld", "-D")
        start("/usr/sbin/slurmd", "-D")
        wait_until(lambda: "idle" in run("sinfo", "-ho", "%t", env=env, expect=None).stdout.split())
        stack.callback(run, "scancel", "--me", env=env, expect=None)
        yield env
