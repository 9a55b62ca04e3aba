"""A Commons Math optimiser in Java, on values, gradients and Hessians that torch computes."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

import pybridge


def minimise(f: Callable[[Tensor], Tensor], start: Tensor) -> pybridge.Batch:
    """Returns the derivatives at the start as Java read them, and the minimum that it found."""
    gradient = torch.func.grad(f)
    parts = {"value": f, "gradient": gradient, "hessian": torch.func.jacrev(gradient)}

    def answer(batch: pybridge.Batch) -> dict[str, Tensor]:
        return {name: parts[name](batch["x"]).contiguous() for name in batch["want"]}

    with pybridge.Loader(
        Path(__file__).with_name("Minimiser.java"),
        args=[pybridge.function(answer), [start]],
        classpath=["org.apache.commons:commons-math3:3.6.1"],
    ) as loader:
        (result,) = loader
    return result


def report(name: str, result: pybridge.Batch) -> None:
    point = ", ".join(f"{x:.6f}" for x in result["minimum"])
    print(f"{name}: minimum at [{point}] after {result['iterations']} iterations")


def rosenbrock(x: Tensor) -> Tensor:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


torch.set_default_dtype(torch.float64)
A = torch.tensor([[4.0, 1.0, 0.0], [1.0, 3.0, 1.0], [0.0, 1.0, 2.0]])
b = torch.tensor([2.0, -2.0, 4.0])
start = torch.tensor([5.0, -7.0, 0.5])

result = minimise(lambda x: x @ A @ x / 2 - b @ x, start)
report("Quadratic", result)
closed_form = {
    "value": start @ A @ start / 2 - b @ start,
    "gradient": A @ start - b,
    "hessian": A,
    "minimum": torch.linalg.solve(A, b),
}
for name, expected in closed_form.items():
    print(f"  {name} is off the closed form by {(result[name] - expected).abs().max():.1e}")

report("Rosenbrock", minimise(rosenbrock, torch.tensor([-1.2, 1.0])))
