"""What a run will send to endpoints, and checking their servers before any long work."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from sumsift.core.home import using_home
from sumsift.corpus.shards import read_records, shards_in
from sumsift.inference.passages import Passages
from sumsift.models.endpoint.model import Endpoint
from sumsift.models.endpoint.replies import Replies, Request
from sumsift.models.endpoint.server import estimated_tokens
from sumsift.models.endpoint.summariser import EndpointSummariser
from sumsift.report.wording import counted
from sumsift.storage.store import Store
from sumsift.tasks.actions.choices import Adopt, option_role
from sumsift.tasks.actions.predictions import Candidates, RunsModel
from sumsift.tasks.actions.training import Pretrained
from sumsift.tasks.graph import Graph
from sumsift.tasks.plan import built
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import Stage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Traffic:
    """The requests of one stage that have no stored reply."""

    stage: str
    endpoint: Endpoint
    requests: int
    tokens: int  # of their prompts

    def in_words(self) -> str:
        requests = counted(self.requests, "request")
        return f"{requests} to {self.endpoint.host}, with about {self.tokens:,} tokens of prompts"


def pending_traffic(graph: Graph, store: Store) -> list[Traffic]:
    """Where an option is yet to be chosen, it counts the first. It adds nothing to the store."""
    senders = list(_senders(graph))
    artifacts = dict(built(graph, store)) if senders else {}
    senders = [sender for sender in senders if sender[0].name not in artifacts]
    inputs = {name for stage, model, _ in senders for name in (model, *stage.inputs["rows"])}
    traffic, counted_already = [], set[Path]()
    with TemporaryDirectory(prefix="sumsift-") as scratch, using_home(store.home):
        if missing := sorted(inputs - artifacts.keys()):  # reading the files is all that it takes
            made = Scheduler(Store.at(scratch)).obtain(graph.stages, missing)
            artifacts |= zip(missing, made, strict=True)
        for stage, model, endpoint in senders:
            rows, replies = artifacts[stage.inputs["rows"][0]].folder, Replies(endpoint.url)
            requests = _unanswered(stage, endpoint, artifacts[model].folder, rows)
            new = [request for request in requests if replies.file(request) not in counted_already]
            counted_already.update(map(replies.file, new))
            if new:
                tokens = sum(estimated_tokens(request["messages"]) for request in new)
                traffic.append(Traffic(stage.name, endpoint, len(new), tokens))
    return traffic


def totals(traffic: Sequence[Traffic]) -> Iterator[str]:
    for host in dict.fromkeys(each.endpoint.host for each in traffic):
        own = [each for each in traffic if each.endpoint.host == host]
        requests, tokens = sum(each.requests for each in own), sum(each.tokens for each in own)
        yield f"A run sends {replace(own[0], requests=requests, tokens=tokens).in_words()}."


def check_endpoints(graph: Graph, store: Store) -> None:
    """A server with nothing to answer may be down, and needs no key."""
    traffic = pending_traffic(graph, store)
    endpoints = (each.endpoint for each in traffic)
    for endpoint in {(each.url, each.api_key_variable): each for each in endpoints}.values():
        from sumsift.models.endpoint.client import Client  # with a slow HTTP library

        with closing(Client(endpoint)) as client:
            client.models()
    for line in totals(traffic):
        log.info("%s", line)


def _senders(graph: Graph) -> Iterator[tuple[Stage, str, Endpoint]]:
    """Each stage that writes with an endpoint, with the stage and the settings of that model."""
    for stage in graph.stages.values():
        if isinstance(stage.action, RunsModel):
            model = graph.stages[stage.inputs["model"][0]]
            if isinstance(model.action, Adopt):
                model = graph.stages[model.inputs.get(option_role(0), [model.name])[0]]
            if isinstance(model.action, Pretrained) and isinstance(model.action.model, Endpoint):
                yield stage, model.name, model.action.model


def _unanswered(stage: Stage, endpoint: Endpoint, model: Path, rows: Path) -> list[Request]:
    assert isinstance(stage.action, RunsModel)
    documents = read_records(*shards_in([rows]))["document"].to_list()
    if passages := Passages.load(model):
        documents = list(map(passages.shortened, documents))
    samples = stage.action.count if isinstance(stage.action, Candidates) else 0
    summariser = EndpointSummariser(endpoint, endpoint.prompter(model))
    return summariser.unanswered(summariser.requests(documents, stage.action.decode, samples))
