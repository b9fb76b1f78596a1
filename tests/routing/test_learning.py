import shutil

import numpy as np
import pytest
import torch
from sklearn.metrics.pairwise import rbf_kernel

import rlexp
from rlexp import RlexpError
from rlexp.core.settings import Part
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.domains.routing.attention import PathSolver
from rlexp.domains.routing.discrepancy import discrepancy
from rlexp.domains.routing.environments import Tours
from rlexp.domains.routing.fragments import Fragment
from rlexp.domains.routing.geometry import nearest, reflect
from rlexp.domains.routing.growing import GrowingTour
from rlexp.domains.routing.runs import load_builder
from tests.support.boards import events
from tests.support.mishaps import assert_same_run
from tests.support.runs import series
from tests.support.tours import SMALL_TOURS, is_path, is_permutation, length

SMALL_PATHS = ["environment.cities=8", "schedule.test_episodes=50", "schedule.final_episodes=50"]
NEEDS_A_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
POINTS = np.random.default_rng(0).random((90, 2))


@pytest.fixture(scope="module")
def upper(tmp_path_factory):
    own = ["backend=eager", "threads=1", f"hydra.run.dir={tmp_path_factory.mktemp('tours')}"]
    return rlexp.train("tsp_hierarchical", [*SMALL_TOURS, *own], quiet=True)


@torch.no_grad()
def test_every_start_gives_a_path_whose_chances_and_length_add_up():
    torch.manual_seed(0)
    solver, points = PathSolver(5, 16, 1), torch.rand(1, 5, 2)
    noise = -torch.empty(3000, 5, 3, 5).exponential_().log()
    paths, lengths, log_probs = solver(points.expand(3000, -1, -1), 5, noise)
    for path, stated in zip(paths[:20].flatten(0, 1).numpy(), lengths.numpy().flat, strict=False):
        assert is_path(path, 5) and length(points[0].numpy(), path) == pytest.approx(stated, 1e-5)
    for start in range(5):  # each way round is drawn as often as it says
        stated, counts = log_probs[:, start].round(decimals=3).unique(return_counts=True)
        np.testing.assert_allclose(counts / 3000, stated.exp(), atol=0.03)


def test_the_best_path_ignores_symmetry_place_and_scale_and_may_be_short():
    solver = PathSolver(10, 16, 1).eval()
    points = np.r_[POINTS[:8], [[0, 0], [1, 1]]]
    views = [reflect(points, symmetry) for symmetry in range(8)] + [5 + points * 1e-9]
    paths = solver.solve([Fragment(view, 8) for view in views])
    assert [length(points, path) for path in paths] == pytest.approx([length(points, paths[0])] * 9)
    short = solver.solve([Fragment(POINTS[:count], 0) for count in range(2, 10)])
    assert all(is_path(path, count) for count, path in enumerate(short, 2))


def test_the_discrepancy_by_hand_and_by_another_library():
    ours, theirs, one = np.array([[0.0], [1]]), np.array([[0.0], [2], [3]]), np.ones(1)
    within, across = 1 / 2 + (1 / 5 + 1 / 10 + 1 / 2) / 3, (1 + 1 / 5 + 1 / 10 + 1 + 1 / 5) / 6
    assert discrepancy(ours, theirs, "multiscale", one) == pytest.approx(within - 2 * across)
    a, b = POINTS[:30], POINTS[30:] ** 3
    aa, bb, ab = (rbf_kernel(x, y, gamma=0.5) for x, y in ((a, a), (b, b), (a, b)))
    expected = (aa.sum() - 30) / 30 / 29 + (bb.sum() - 60) / 60 / 59 - 2 * ab.mean()
    assert discrepancy(a, b, "rbf", one) == pytest.approx(expected)


def test_rewards_sum_to_the_tours_length_and_the_excess_differs_by_a_constant(upper):
    def play(pays, point):
        own = {"cities": 40, "fragment": 8, "grid": 8, "num_envs": 8, "extra_steps": 3}
        environment = Part.of(Tours, pays=pays, **own).build()
        environment.meet(rlexp.load_policy(upper.folder))
        environment.reset(EpisodeSeeds(0, Purpose.TRAINING))
        assert len({tour.points.tobytes() for tour in environment.tours.values()}) == 8
        first, played = environment.tours[0].length, {}
        while not played.keys() >= set(range(8)):
            played |= {e.number: e.measures for e in environment.step(np.full((8, 2), point))[1]}
        return [played[n]["return"] + played[n]["tour_length"] - first for n in range(8)]

    assert play("length", 0.5) == pytest.approx([0] * 8)
    constants = play("excess", 0.5) + play("excess", -1)
    assert constants == pytest.approx([constants[0]] * 16) and constants[0] > 3


def test_a_run_leaves_its_pictures_and_solves_other_sizes(upper, here):
    for name in "tour", "heat_map":
        assert (upper.folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert events(upper.folder).Images(f"final/{name}/picture")
    builder = load_builder(upper.folder)
    tour = GrowingTour(POINTS, nearest(POINTS), builder.settings)
    heat, point = builder.upper.preference(tour, 101), builder.upper(tour)
    assert builder.settings.fragment == 8 and heat.sum() == pytest.approx(1)
    row, column = np.unravel_index(heat[1:-1, 1:-1].argmax(), (99, 99))
    np.testing.assert_allclose((np.array([column, row]) + 1.5) / 101, point, atol=0.01)

    alone = shutil.copy(upper.folder / "checkpoints/best.pt", here)
    solutions = [rlexp.solve(POINTS, run, steps=0) for run in (upper.folder, alone)]
    assert all(is_permutation(each.tour, 90) for each in solutions)
    assert solutions[0].length != solutions[1].length  # which has the default fragments


def test_the_path_solver_learns_and_goes_on_learning_beneath_ppo(train):
    before, after = (
        train(*SMALL_PATHS, f"schedule.train={steps}", preset="tsp_path_solver")
        for steps in (0, 1600)
    )
    lengths = series(after.folder, "learn/path_length")
    assert lengths[-1][1] < lengths[0][1] and after.test["gap"] < min(0.01, before.test["gap"] / 2)
    assert is_permutation(rlexp.solve(POINTS, after.folder, steps=0).tour, 90)

    pace = "agent.lower.train_every=16", "agent.lower.batch_size=4"
    joint = train(*SMALL_TOURS, *pace, f"init_from={after.folder}", preset="tsp_joint")
    old, new = (rlexp.load_policy(run.folder).network.solver.roles.weight for run in (after, joint))
    assert 0 < (new - old).abs().max() < 0.002
    assert series(joint.folder, "learn/discrepancy_rbf")[-1][1] > 0


class InterruptOnce(rlexp.Callback):
    def on_episode_end(self, graph, phase, episode):
        if phase is rlexp.RunPhase.TRAIN and graph.clock.progress > 0.4:
            graph.interrupt()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_A_GPU)])
@pytest.mark.parametrize(
    ("preset", "overrides"),
    [
        ("tsp_path_solver", [*SMALL_PATHS, "schedule.train=200"]),
        ("tsp_hierarchical", [*SMALL_TOURS, "environment.extra_steps=2"]),
        ("tsp_joint", [*SMALL_TOURS, "agent.lower.train_every=16", "agent.lower.batch_size=4"]),
    ],
)
def test_an_interrupted_run_ends_as_an_unbroken_one(train, preset, overrides, device):
    own = [*overrides, "schedule.test_every=null", f"device={device}"]
    whole, broken = (train(*own, preset=preset, callbacks=c) for c in ([], [InterruptOnce()]))
    assert broken.status == "interrupted"
    assert_same_run(rlexp.resume(broken.folder, quiet=True).folder, whole.folder)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["environment=cartpole", "agent=pomo"], "environment=paths"),
        (["environment=cartpole", "agent=joint_ppo"], "environment=tours"),
        (["environment=paths", "agent=pomo", "agent.hidden=[8]"], "no effect"),
        (["environment=tours", "agent=joint_ppo", "environment.fragment=500"], "up to 200"),
    ],
)
def test_what_makes_no_sense_is_refused(train, overrides, cause):
    with pytest.raises(RlexpError, match=cause):
        train(*overrides)


def test_another_kind_of_run_cannot_solve(train):
    other = train("environment=cartpole", "agent=random", "schedule.train=0")
    with pytest.raises(RlexpError, match="no run of routing"):
        rlexp.solve(POINTS, other.folder)


@pytest.mark.full
def test_the_path_solver_is_exported(train):
    result = train(*SMALL_PATHS, "schedule.train=64", preset="tsp_path_solver")
    rlexp.export(result.folder)  # which compares each form with load_policy
    assert {path.suffix for path in (result.folder / "export").iterdir()} >= {".onnx", ".pt2"}
