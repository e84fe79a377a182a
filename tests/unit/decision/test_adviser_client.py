"""Retries and the deadline of advice requests, on a fake bus."""

import asyncio

import pytest

from helpers.event_loop import run_async
from maproom.common.errors import ResourceExhaustedError
from maproom.decision.advice import adviser_client
from maproom.decision.advice.adviser_client import AdviserClient, AdviserSelection, Consultation
from maproom.runtime import topics
from maproom.v1.advice_pb2 import Doctrine
from maproom.v1.bus_pb2 import ActiveModels, Answer, Question, ThreatRanking
from maproom.v1.game_pb2 import Situation


class FakeBus:
    def __init__(self):
        self.handlers = {}
        self.requests = asyncio.Queue()

    def subscribe(self, topic, handler):
        self.handlers[topic] = handler

    def publish_for_question(self, topic, body, question):
        self.requests.put_nowait(body)

    async def send_answers(self, question):
        await self.handlers[topics.RANKING](ThreatRanking(question=question))
        await self.handlers[topics.ANSWER](
            Answer(question=question, proposal={"adviser": "expert"})
        )


@pytest.fixture
def bus(monkeypatch):
    monkeypatch.setattr(adviser_client, "RETRY_INTERVAL_S", 0.001)
    return FakeBus()


@pytest.fixture
def consultation():
    question = Question(exercise="a", turn=3, side="blue", script="expert")
    return Consultation(question, Situation(), needs_model=False)


@run_async
async def test_a_request_is_repeated_until_it_is_answered(bus, consultation):
    task = asyncio.create_task(AdviserClient(bus, deadline_s=60).consult(consultation))
    requests = [await bus.requests.get() for _ in range(3)]
    await bus.send_answers(requests[-1].question)
    await task
    assert consultation.is_complete


@run_async
async def test_a_large_situation_is_not_repeated_while_the_advisers_work_on_it(bus, consultation):
    consultation.situation = Situation(units=[{}] * 200, contacts=[{}] * 5_000)
    await AdviserClient(bus, deadline_s=0.05).consult(consultation)
    assert bus.requests.qsize() == 1


@run_async
async def test_an_unanswered_consultation_expires(bus, consultation):
    await AdviserClient(bus, deadline_s=0).consult(consultation)
    assert (consultation.has_expired, consultation.is_complete) == (True, False)


@run_async
async def test_a_consultation_without_a_deadline_never_expires(bus, consultation):
    client = AdviserClient(bus, deadline_s=0)
    client.open_consultation(consultation, lambda: None, has_deadline=False)
    for _ in range(3):
        await bus.requests.get()
    assert not consultation.is_done


@run_async
async def test_a_rejected_proposal_is_requested_again(bus, consultation):
    client = AdviserClient(bus, deadline_s=60)
    client.open_consultation(consultation, consultation.proposals.clear)
    await bus.send_answers(bus.requests.get_nowait().question)
    assert (await bus.requests.get()).question == consultation.question


@run_async
async def test_a_closed_consultation_is_not_retried(bus, consultation):
    client = AdviserClient(bus, deadline_s=60)
    client.open_consultation(consultation, lambda: None)
    client.close_consultation(consultation)
    later_question = Question(exercise="b", turn=3, side="blue", script="expert")
    later = Consultation(later_question, Situation(), needs_model=False)
    client.open_consultation(later, lambda: None)
    requests = [await bus.requests.get() for _ in range(4)]
    assert [request.question.exercise for request in requests] == ["a", "b", "b", "b"]


@run_async
async def test_an_answer_for_another_turn_is_ignored(bus, consultation):
    AdviserClient(bus, deadline_s=60).open_consultation(consultation, lambda: None)
    await bus.send_answers(Question(exercise="a", turn=2, side="blue", script="expert"))
    assert (consultation.ranking, consultation.proposals) == (None, {})


@run_async
async def test_only_an_answer_under_the_finally_selected_doctrine_counts(bus, consultation):
    doctrine = Doctrine(values={"cover_weight": 2})
    selections = iter([AdviserSelection(), AdviserSelection(doctrine=doctrine)])
    consultation.select_advisers = selections.__next__
    consultation.needs_model = True
    AdviserClient(bus, deadline_s=60).open_consultation(consultation, lambda: None)
    early_question = bus.requests.get_nowait().question
    await bus.send_answers(early_question)
    await bus.handlers[topics.ACTIVE_MODELS](ActiveModels())
    question = (await bus.requests.get()).question
    await bus.send_answers(early_question)
    assert (question.doctrine, consultation.proposals) == (doctrine, {})
    await bus.send_answers(question)
    assert consultation.is_complete


@pytest.mark.parametrize("is_closed", [False, True])
@run_async
async def test_a_late_answer_lowers_the_capacity(bus, consultation, is_closed):
    client = AdviserClient(bus, deadline_s=60)
    client.open_consultation(consultation, lambda: None)
    question = bus.requests.get_nowait().question
    for index in range(20):
        waiting = Consultation(Question(exercise=str(index), script="expert"), Situation(), False)
        client.open_consultation(waiting, lambda: None)
    client.require_capacity()  # advisers that are down answer nothing, and refuse nothing
    if is_closed:
        client.close_consultation(consultation)
    question.sent_at_s -= 5
    await bus.send_answers(question)
    with pytest.raises(ResourceExhaustedError, match="the advisers are behind"):
        client.require_capacity()


@run_async
async def test_the_replica_that_answered_a_retry_gets_the_next_turn_first(bus, consultation):
    client = AdviserClient(bus, deadline_s=60)
    task = asyncio.create_task(client.consult(consultation))
    requests = [await bus.requests.get() for _ in range(2)]
    await bus.send_answers(requests[-1].question)
    await task
    bus.requests = asyncio.Queue()
    next_question = Question(exercise="a", turn=4, side="blue", script="expert")
    client.open_consultation(Consultation(next_question, Situation(), False), lambda: None)
    requests.append(await bus.requests.get())
    assert [request.question.shard_offset for request in requests] == [0, 1, 1]
