"""The configure, write and read patterns."""

from amqp_support import channel_error, connection_error, drain, publish

from support import path_of


def test_user_without_permissions_cannot_open_the_vhost(broker):
    with connection_error(530):
        broker.raw(login=broker.add_user())


def test_configure_governs_declare_and_delete(broker, ch):
    ch.queue_declare("theirs")
    user = broker.client(broker.permit(broker.add_user(), configure=r"^mine\."))
    user.channel().queue_declare("mine.q")
    user.channel().exchange_declare("mine.x")
    for action in (
        lambda c: c.queue_declare("new"),
        lambda c: c.exchange_declare("new"),
        lambda c: c.queue_delete("theirs"),
    ):
        with channel_error(403):
            action(user.channel())


def test_write_governs_publishing_and_read_governs_consuming(broker, ch):
    for queue in ("open", "closed"):
        ch.queue_declare(queue)
        ch.queue_bind(queue, "amq.fanout")
    user = broker.client(broker.permit(broker.add_user(), write=r"^amq\.fanout$", read="^open$"))
    channel = user.channel()
    channel.confirm_delivery()
    publish(channel, "amq.fanout", "", b"m")
    assert drain(channel, "open") == [b"m"]
    with channel_error(403):
        publish(channel, "amq.direct", "k")
    for action in (
        lambda c: c.basic_get("closed"),
        lambda c: c.basic_consume("closed", print),
        lambda c: c.queue_purge("closed"),
    ):
        with channel_error(403):
            action(user.channel())


def test_topic_permissions_govern_publishing_and_binding(broker):
    login = broker.permit(broker.add_user())
    rights = {"exchange": "amq.topic", "write": r"^{username}\.", "read": r"^news\."}
    broker.api.put(path_of("topic-permissions", broker.vhost, login[0]), rights)
    user = broker.client(login)
    channel = user.channel()
    channel.confirm_delivery()
    channel.queue_declare("q")
    channel.queue_bind("q", "amq.topic", "news.#")
    publish(channel, "amq.topic", f"{login[0]}.hello")
    publish(channel, "amq.direct", "anything")
    with channel_error(403):
        publish(channel, "amq.topic", "news.today")
    with channel_error(403):
        user.channel().queue_bind("q", "amq.topic", "#")


def test_dead_letter_and_alternate_exchanges_need_write_permission(broker):
    user = broker.client(broker.permit(broker.add_user(), write="^mine$"))
    user.channel().queue_declare("q", arguments={"x-dead-letter-exchange": "mine"})
    with channel_error(403):
        user.channel().queue_declare("r", arguments={"x-dead-letter-exchange": "theirs"})
    with channel_error(403):
        user.channel().exchange_declare("x", arguments={"alternate-exchange": "theirs"})


def test_impersonator_may_publish_under_any_user_id(broker, raw):
    raw.queue("q")
    broker.raw(broker.permit(broker.add_user("impersonator"))).channel().publish("", "q", user_id="someone")
    assert raw.take("q").properties == {"user_id": "someone"}


def test_deleting_a_user_or_a_vhost_closes_its_connections(broker, raw):
    login = broker.permit(broker.add_user())
    theirs = broker.raw(login).channel()
    broker.api.delete(path_of("users", login[0]))
    with connection_error(320):
        theirs.next()
    raw.sync()
    broker.api.delete(path_of("vhosts", broker.vhost))
    with connection_error(320):
        raw.next()
