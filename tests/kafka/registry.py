"""The part of Confluent's REST API for schemas that serializers use, on loopback. It checks no compatibility."""

import base64
import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

USER, PASSWORD = "schemas", "registry-secret"


def record(name: str, /, **fields: object) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": field, "type": t} for field, t in fields.items()]}


def logical(base: str, meaning: str, **more: object) -> dict[str, object]:
    return {"type": base, "logicalType": meaning, **more}


class Registry(ThreadingHTTPServer):
    """While `refusal` is set, it is the status of every answer."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{self.server_port}"
        self.schemas: list[dict[str, Any]] = []
        self.subjects: dict[str, list[int]] = {}
        self.refusal: int | None = None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def register(self, subject: str, schema: dict[str, Any]) -> int:
        if schema not in self.schemas:
            self.schemas.append(schema)
        number, versions = self.schemas.index(schema) + 1, self.subjects.setdefault(subject, [])
        if number not in versions:
            versions.append(number)
        return number

    def version(self, subject: str, number: int) -> dict[str, Any]:
        version = self.subjects[subject].index(number) + 1
        return {"subject": subject, "version": version, "id": number, **self.schemas[number - 1]}

    def serializer(self, topic: str, schema: object, field: MessageField = MessageField.VALUE) -> Callable[[Any], Any]:
        """Returns Confluent's own."""
        naming = {"subject.name.strategy": topic_subject_name_strategy}
        serialize = AvroSerializer(SchemaRegistryClient({"url": self.url}), json.dumps(schema), conf=naming)
        return lambda value: serialize(value, SerializationContext(topic, field))

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: Registry

    def do_GET(self) -> None:
        status, answer = self._answer()
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def _answer(self) -> tuple[int, object]:
        registry, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            return 401, {"error_code": 401, "message": "Unauthorized"}
        if registry.refusal:
            return registry.refusal, {"error_code": registry.refusal, "message": "refused for the test"}
        match [self.command, *map(unquote, urlsplit(self.path).path.strip("/").split("/"))]:
            case ["POST", "subjects", subject, "versions"]:
                return 200, registry.version(subject, registry.register(subject, json.loads(body)))
            case ["GET", "subjects", subject, "versions", version]:
                return 200, registry.version(subject, registry.subjects[subject][int(version) - 1])
            case ["GET", "schemas", "ids", number] if 0 < int(number) <= len(registry.schemas):
                return 200, registry.schemas[int(number) - 1]
            case ["GET", "schemas", "ids", _]:
                return 404, {"error_code": 40403, "message": "Schema not found"}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def log_message(self, *_: Any) -> None:
        pass
