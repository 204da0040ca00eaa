"""Building a target again, in each variant that its first build has found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

from stacklint.job import Job, Start
from stacklint.snapshot import Snapshot
from stacklint.snapshot.variant import Variant

MAX_VARIANTS = 8


class Variants:
    def __init__(self) -> None:
        self._built: dict[object, tuple[Snapshot, ...]] = {}

    def added_to(self, usual: Snapshot, job: Job, run: Callable[[Sequence[Job]], Iterator[Snapshot]]) -> Snapshot:
        own = [each for each in usual.possible_variants if not each.after]
        variants = (*own[:MAX_VARIANTS], *(each for each in usual.possible_variants if each.after))
        others = own[MAX_VARIANTS:]
        if not variants:
            return usual
        # Many files of a folder import the same agent.
        agents = tuple((root.route, root.place.sites) for root in usual.roots)
        key = agents, variants, repr((job.name, job.env, job.context, job.state, job.tried, job.tried_calls, job.setup))
        if key not in self._built:
            answers = run([_job_for(variant, usual, job) for variant in variants])
            self._built[key] = tuple(
                replace(answer, variant=variant) for variant, answer in zip(variants, answers, strict=True)
            )
        built = tuple(
            replace(each, target=usual.target, accepted_gaps=usual.accepted_gaps, callers=usual.callers)
            for each in self._built[key]
        )
        reached = usual.reached_by(built)
        left_out = ", or ".join(each.condition for each in others)
        note = f"only {MAX_VARIANTS} variants are built, so none with {left_out}; give those a scenario"
        return replace(
            usual,
            variants=built,
            unreached=tuple(site for site in usual.unreached if site not in reached),
            notes=(*usual.notes, *([note] if others else [])),
        )


def _job_for(variant: Variant, usual: Snapshot, job: Job) -> Job:
    """It has no permissions: what the user allowed for one real run is not done again on made-up values."""
    start = Start(**usual.start)
    return replace(
        job,
        allow=[],
        finds_variants=False,
        after=variant.after,
        only_named=job.only_named or bool(variant.after),
        configurable={variant.option: variant.value} if variant.option else {},
        servers=list({each["key"]: each for each in (*job.servers, *map(asdict, usual.servers))}.values()),
        start=replace(start, variables=[*start.variables, *variant.keys]),
    )
