"""One rank of `test_ranks`. It is given `RANK`, `SIZE`, `FOLDER` and `JOB`."""
# ruff: noqa: F821

import os
import pickle
import sys

import cloudpickle
import torch
from torch import distributed

os.environ.update(RANK=str(RANK), WORLD_SIZE=str(SIZE), OMP_NUM_THREADS="1")
os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
torch.set_num_threads(1)
# They meet in a file, since PyTorch's TCP store would listen on every interface. As `torchrun`'s
# store does, it outlives their process groups.
meeting = distributed.FileStore(str(FOLDER / "meeting"), SIZE), RANK, SIZE
handlers = sys.modules["torch.distributed.rendezvous"]._rendezvous_handlers
handlers["env"] = lambda *_, **__: iter([meeting])
sys.modules["agents.train.loop"].draw_progress = lambda *_: None
try:
    outcome = pickle.loads(JOB)(RANK)
except Exception as error:
    outcome = error
(FOLDER / f"outcome-{RANK}").write_bytes(cloudpickle.dumps(outcome))
