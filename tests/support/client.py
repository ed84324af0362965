"""An outside client: plain HTTP over a socket, with a strict reading of the event stream."""

import http.client
import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from rest_framework.authtoken.models import Token


class Response:
    """`events` holds the `data:` of every frame read so far."""

    def __init__(self, connection):
        self._connection = connection
        self._raw = connection.getresponse()
        self.status, self.headers = self._raw.status, self._raw.headers
        self.turn_id = self.headers["X-Turn-Id"]
        self.conversation_id = self.headers["X-Conversation-Id"]
        self.events, self.comments, self.body = [], 0, ""
        if "event-stream" not in self.headers.get("Content-Type", ""):
            self.body = self._raw.read().decode()
            self.close()

    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        return self.status, self.json()["code"]

    def next_frame(self):
        fields = {}
        while (line := self._raw.readline().decode()) not in ("\n", ""):
            self.body += line
            assert len(line.splitlines()) == 1
            name, _, value = line.rstrip("\n").partition(":")
            assert name not in fields
            fields[name] = value.removeprefix(" ")
        return fields

    def until(self, wanted):
        """Read up to the next event of a type, or for which a function is true."""
        assert self.status == 200, self.body
        while fields := self.next_frame():
            if "data" not in fields:
                self.comments += 1
                continue
            event = json.loads(fields["data"])
            kind = event.get("type") or event["event"]
            if "seq" in event:
                assert fields["event"] == kind
                assert int(fields["id"]) == event["seq"]
                assert not self.events or event["seq"] > self.events[-1]["seq"]
            self.events.append(event)
            if wanted(event) if callable(wanted) else kind == wanted:
                return event
        assert wanted is None, f"the stream ended after {self.events}"

    def finish(self):
        """Read to the end, which must be the stream's only ending."""
        if self.status == 200 and not self._raw.isclosed():
            self.until(None)
            self.close()
            endings = {"DONE", "done", "error", "RUN_FINISHED", "RUN_ERROR"}
            *earlier, last = self.types
            assert last in endings, self.types
            assert endings.isdisjoint(earlier), self.types
        return self

    def close(self):
        self._raw.close()
        self._connection.close()

    @property
    def types(self):
        return [event.get("type") or event["event"] for event in self.events]

    def all(self, kind):
        return [event for event, its in zip(self.events, self.types, strict=True) if its == kind]

    def one(self, kind):
        [event] = self.all(kind)
        return event

    @property
    def text(self):
        return answer_in(self.events)

    @property
    def candidate_ids(self):
        return [candidate["id"] for candidate in self.one("CONFIRMATION")["candidates"]]


def answer_in(events):
    answer = ""
    for event in events:
        if event.get("type") == "CONTENT" or event.get("event") == "token":
            piece = event.get("data", event)
            answer = ("" if piece.get("replace") else answer) + piece["content"]
    return answer


class Client:
    """`opened` holds every response, for the `committed` fixture to close."""

    opened = []

    def __init__(self, server, user=None):
        self.server, self.user = server, user
        self.headers = {}
        if user:
            self.headers["Authorization"] = f"Token {Token.objects.get_or_create(user=user)[0].key}"

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=40)

    def request(self, method, path, body=None, headers=None):
        connection = self.connect()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        all_headers = {"Content-Type": "application/json"} | self.headers | (headers or {})
        connection.request(method, path, data, all_headers)
        response = Response(connection)
        Client.opened.append(response)
        return response

    def upload(self, content, name="list.csv"):
        data = content if isinstance(content, bytes) else content.encode()
        body = encode_multipart(BOUNDARY, {"file": SimpleUploadedFile(name, data)})
        return self.request("POST", "/api/v1/files/", body, {"Content-Type": MULTIPART_CONTENT})

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def open(self, message=None, *, path="/chat/stream", headers=None, **fields):
        return self.request("POST", path, {"message": message} | fields, headers)

    def send(self, message=None, **options):
        return self.open(message, **options).finish()

    def reply(self, to, message=None, **options):
        return self.send(message, conversationId=to.conversation_id, **options)

    def trace(self, message=None, **options):
        return self.send(message, path="/api/v1/chat/stream", **options)

    def rejoin(self, turn, after=None, path="/chat/turns/{}/stream"):
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        return self.get(path.format(turn.turn_id), headers)

    def stop(self, turn):
        return self.request("POST", f"/chat/turns/{turn.turn_id}/stop")

    def messages(self, of):
        return self.get(f"/api/v1/conversations/{of.conversation_id}/messages/").json()["results"]
