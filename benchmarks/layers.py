"""Races of one layer or product."""

from . import ours, peers, probes
from .cases import Conv, problem_for
from .race import Row, check, fastest, take_turns


def race(problem, runners, options):
    """The first runner is ours."""
    rough, expected = [], problem.expected()
    for name, runner in runners.items():
        wanted = expected if runner.expected is None else runner.expected
        if check(name, problem.sample(runner.result()), wanted, exact=name not in peers.NAMES):
            rough.append(name)
    notes = [f"inexact: {' '.join(rough)}"] if rough else []
    calls = {name: runner.run for name, runner in runners.items()}
    return Row(str(problem.case), take_turns(calls, options.seconds, options.threads), notes)


def _ours(problem, options, **changes):
    return ours.runner(problem, **{"target": options.target, "threads": options.threads} | changes)


def against_peers(case, options):
    problem = problem_for(case)
    runners = {"acl_codegen": _ours(problem, options)}
    for name in options.peers:
        if ways := list(peers.load(name).runners(problem, options.threads)):
            runners[name] = fastest(ways, options.seconds, options.threads)
    row = race(problem, runners, options)
    if peak := probes.ceiling(options.target, case.dtype) * options.threads:
        row.ceiling = case.multiply_adds / row.seconds["acl_codegen"] / peak
        call = isinstance(case, Conv) and ours.planned_call(problem, options.target)
        if call and call.multiply_adds < case.multiply_adds:
            share = call.multiply_adds / row.seconds["acl_codegen"] / peak
            row.notes.insert(0, f"{call.algorithm.removeprefix('winograd ')} at {share:.0%}")
    return row


def against_direct(case, options):
    problem = problem_for(case)
    runners = {name: _ours(problem, options, algorithm=name) for name in ("auto", "direct")}
    return race(problem, runners, options)


def against_tuned(case, options):
    problem = problem_for(case)
    runners = {"default": _ours(problem, options), "tuned": _ours(problem, options, tune=True)}
    return race(problem, runners, options)


def against_loop(case, options):
    problem = problem_for(case)
    portable = _ours(problem, options, target="portable", threads=1)
    return race(problem, {"portable": portable, "loop": probes.triple_loop(problem)}, options)
