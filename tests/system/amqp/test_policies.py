"""Policies, and how they meet queue arguments."""

from amqp_support import bound_queue, dead_letter_pair, depth, drain, eventually, publish, take


def fill(ch, queue, count):
    for index in range(count):
        publish(ch, "", queue, b"%d" % index)


def kept_of(ch, queue, count):
    fill(ch, queue, count)
    return len(drain(ch, queue))


def test_policy_trims_an_existing_queue_until_it_is_deleted(broker, ch):
    for queue in ("limited", "free"):
        ch.queue_declare(queue)
        fill(ch, queue, 5)
    broker.set_policy("p", "^lim", {"max-length": 2})
    eventually(lambda: depth(ch, "limited"), 2)
    assert (drain(ch, "limited"), depth(ch, "free")) == ([b"3", b"4"], 5)
    broker.delete_policy("p")
    eventually(lambda: kept_of(ch, "limited", 5), 5)


def test_the_lower_of_policy_and_argument_limits_wins(broker, ch):
    broker.set_policy("p", ".*", {"max-length": 3})
    ch.queue_declare("lower", arguments={"x-max-length": 2})
    ch.queue_declare("higher", arguments={"x-max-length": 4})
    assert (kept_of(ch, "lower", 6), kept_of(ch, "higher", 6)) == (2, 3)


def test_only_the_policy_of_highest_priority_applies(broker, ch):
    broker.set_policy("high", "^q$", {"message-ttl": 600_000}, priority=2)
    broker.set_policy("low", ".*", {"max-length": 1}, priority=1)
    ch.queue_declare("q")
    ch.queue_declare("other")
    assert (kept_of(ch, "q", 3), kept_of(ch, "other", 3)) == (3, 1)


def test_dead_letter_argument_beats_the_policy(broker, ch):
    broker.set_policy("p", "^(q|plain)$", {"dead-letter-exchange": "amq.fanout", "message-ttl": 0})
    dead_letter_pair(ch)
    ch.queue_declare("plain")
    ch.queue_declare("by-policy")
    ch.queue_bind("by-policy", "amq.fanout")
    publish(ch, "", "q", b"argument")
    publish(ch, "", "plain", b"policy")
    assert (take(ch, "dead")[2], take(ch, "by-policy")[2]) == (b"argument", b"policy")


def test_operator_policy_caps_policy_and_argument(broker, ch):
    broker.set_policy("p", ".*", {"max-length": 5})
    broker.set_policy("cap", ".*", {"max-length": 2}, kind="operator-policies")
    ch.queue_declare("q", arguments={"x-max-length": 4})
    assert kept_of(ch, "q", 6) == 2


def test_alternate_exchange_by_policy(broker, ch):
    ch.exchange_declare("x", "direct")
    bound_queue(ch, "rest", "amq.fanout")
    broker.set_policy("p", "^x$", {"alternate-exchange": "amq.fanout"}, apply_to="exchanges")
    publish(ch, "x", "unknown", b"m")
    assert drain(ch, "rest") == [b"m"]


def test_expires_by_policy_removes_a_queue_that_was_there_before(broker, ch):
    ch.queue_declare("q")
    broker.set_policy("p", "^q$", {"expires": 50})
    eventually(broker.queue_names, [])
