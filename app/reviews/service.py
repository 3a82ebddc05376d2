from collections.abc import Sequence
from functools import partial

from app.audit import service as audit
from app.core.isolation import isolated
from app.datasets import service as datasets
from app.datasets.copies import Origin
from app.datasets.revisions import Revision, revision_of
from app.datasets.tables import Dataset
from app.db.context import Scope
from app.registry import lineage
from app.registry import service as registry
from app.reviews import work
from ml import stored
from ml.evaluation.label_review import LabelReview
from ml.evaluation.revision import Changes, Decision


def doubts(scope: Scope, *, name: str, version: str) -> LabelReview:
    with scope.session() as session:
        found = registry.find(session, name, version)
        scored, table = registry.scored_rows(session, found), datasets.stored_table(session, found.dataset_id)
        review = stored.read(LabelReview, "label review", found.label_review or {})
        schema, reading = registry.record_of(found).table, lineage.last_reading(session, found)
    review = isolated(partial(work.with_cells, review, schema, table, reading, scored), len(table) + len(scored))
    audit.store(scope.engine, [audit.entry(scope.actor, "review_labels", model=name, version=found.version)])
    return review


def revise(
    scope: Scope, *, name: str, version: str, decisions: Sequence[Decision], title: str | None = None
) -> Dataset:
    """The version's table stays as it is."""
    with scope.session() as session:
        found = registry.find(session, name, version)
        registry.scored_rows(session, found)  # For its refusal, where the table has been deleted.
        parent, table = session.get_one(Dataset, found.dataset_id), datasets.stored_table(session, found.dataset_id)
        schema, reading, earlier = (
            registry.record_of(found).table,
            lineage.last_reading(session, found),
            revision_of(parent),
        )
    task = partial(work.revised, schema, table, reading, decisions, earlier.changes if earlier else Changes())
    upload, changes = isolated(task, len(table))
    revision = Revision(
        parent_id=parent.id,
        parent_name=parent.name,
        model=name,
        version=found.version,
        decided_by=scope.actor.name,
        decisions=list(decisions),
        first_id=earlier.first_id if earlier else parent.id,
        earlier_deciders=earlier.deciders if earlier else [],
        changes=changes,
    )
    dataset = Dataset(name=title or f"{parent.name.removesuffix(' (revised)')[:190]} (revised)", sha256=upload.sha256)
    return datasets.store(scope, dataset, upload, revision=revision, origin=Origin(parent.id))
