"""Features from Spark SQL, then a model on two ranks under TorchDistributor: python train.py

The orders are made up, and a user counts as leaving if a noisy rule of them says so.
"""

import sys

import torch
import torch.distributed as dist
from pyspark.ml.torch.distributor import TorchDistributor
from pyspark.sql import SparkSession
from torch.nn.parallel import DistributedDataParallel

from pybridge import Field, Loader, sources

ORDERS = """
    select id % 20480 as user, 100 * rand(1) as amount, int(90 * rand(2)) as days_ago,
           if(rand(3) < 0.8, null, int(1 + 5 * rand(4))) as stars
    from range(0, 122880, 1, 4)"""

USERS = """
    select user, avg(amount) / 50 - 1 as spend, min(days_ago) / 15 - 1 as absence,
           avg(stars) / 3 - 1 as rating,
           min(days_ago) / 15 - avg(amount) / 25 + pmod(hash(user), 100) / 100 > -0.6 as leaves
    from orders group by user"""

FIELDS = {
    "x": Field(["spend", "absence", "rating"], dtype="float32", fill=0),
    "y": Field("leaves", dtype="float32"),
}


def train(training: object, held_out: object) -> dict[str, float]:
    """Runs on each rank. The two descriptions arrive pickled, and need no Spark session."""
    dist.init_process_group("gloo")
    torch.manual_seed(0)
    model = torch.nn.Linear(3, 1)
    parallel = DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    with Loader(training, batch_size=256, shuffle=True) as loader:
        for _ in range(3):
            seen = torch.tensor(0)
            for batch in loader:
                optimizer.zero_grad()
                logits = parallel(batch["x"])[:, 0]
                torch.nn.functional.binary_cross_entropy_with_logits(logits, batch["y"]).backward()
                optimizer.step()
                seen += len(logits)
    counts = torch.zeros(3)
    with Loader(held_out, batch_size=1024) as loader, torch.no_grad():
        for batch in loader:
            right = (model(batch["x"])[:, 0] > 0) == batch["y"].bool()
            counts += torch.tensor([right.sum(), batch["y"].sum(), len(right)])
    dist.all_reduce(seen)
    dist.all_reduce(counts)
    dist.destroy_process_group()
    right, leaving, total = counts.tolist()
    return {"seen": int(seen), "right": right / total, "leaving": leaving / total}


if __name__ == "__main__":
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": sys.stderr.isatty()}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    spark.sql(ORDERS).createTempView("orders")
    users = spark.sql(USERS)
    chosen = users.where("user % 5 != 0")

    # On a cluster, pass each a path that the executors and the trainers see.
    training = sources.spark(chosen, fields=FIELDS)
    held_out = sources.spark(users.where("user % 5 = 0"), fields=FIELDS)

    distributor = TorchDistributor(num_processes=2, local_mode=True, use_gpu=False)
    result = distributor.run(train, training, held_out)
    baseline = max(result["leaving"], 1 - result["leaving"])
    print(f"The ranks saw {result['seen']:,} rows an epoch, of {chosen.count():,} users")
    print(f"Held-out accuracy: {result['right']:.1%}, against {baseline:.1%} for the larger class")
    spark.stop()
