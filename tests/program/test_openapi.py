"""misfire init --openapi: what it drafts, and what it refuses."""

import json

import pytest
from conftest import REAL_FILES, need

BOXES = """\
openapi: 3.0.3
servers:
  - url: https://{region}.example.test/api/{version}/
    variables: {region: {default: eu}, version: {default: v2}}
x-box: &box
  description: a box
  content: {application/json: {schema: {$ref: '#/components/schemas/Box'}}}
paths:
  /boxes/{box-id}:
    get: {operationId: boxes.get, responses: {404: {description: none}, 200: *box}}
    patch:
      operationId: boxes.get
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/New'}}}}
      responses: {2XX: {<<: *box, description: changed}}
    delete: {responses: {204: {description: gone}}}
  /boxes/{box-id}/events:
    get:
      operationId: 1 stream
      responses: {200: {content: {text/event-stream: {example: {n: 1}}}}}
  /boxes/mine:
    get:
      responses:
        200:
          content:
            application/json: {examples: {a: {value: {url: '/a/{b}/{{c}}', n: '1', m: 1.5, t: on}}}}
  /boxes:
    get:
      responses:
        200:
          content:
            application/json:
              schema: {properties: {data: {items: {$ref: '#/components/schemas/Box'}}}}
    post:
      parameters: [{$ref: '#/components/parameters/Key'}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/New'}}}}
      responses: {201: *box}
components:
  parameters: {Key: {in: header, name: Idempotency-Key}}
  schemas:
    New: {required: [image], properties: {image: {type: string}}}
    Box:
      allOf:
        - $ref: '#/components/schemas/New'
        - properties:
            id: {type: integer}
            state: {enum: [up, down]}
            parent: {$ref: '#/components/schemas/Box'}
            secret: {type: string, writeOnly: true}
"""


def init(misfire, document, name="api.yaml"):
    (misfire.folder / "misfire.json").unlink(missing_ok=True)
    if isinstance(document, dict):
        document, name = json.dumps(document), "api.json"
    (misfire.folder / name).write_bytes(document.encode("utf-8", "surrogateescape"))
    return misfire("init", "--openapi", name)


def draft(misfire, document, **more):
    result = init(misfire, document, **more)
    assert result.status == 0, result
    lines = (misfire.folder / "misfire.json").read_text().splitlines()
    scenario = json.loads("\n".join(x for x in lines if not x.lstrip().startswith("//")))
    routes = scenario["world"]["routes"]
    accepted = misfire.run("true", world={"routes": routes})
    assert accepted.status != 2, accepted
    return routes


def getting(schema, **schemas):
    response = {"content": {"application/json": {"schema": schema}}}
    return {"openapi": "3.1.0", "paths": {"/a": {"get": {"responses": {"200": response}}}},
            "s": schemas}


def test_a_draft_serves_the_life_of_a_resource(misfire):
    need("curl")
    routes = draft(misfire, BOXES)
    script = """c() { p=$1; shift; curl -sS "$@" $MISFIRE_HTTP_URL/api/v2/boxes$p; echo; }
        make() { c '' -H 'Idempotency-Key: k' -d '{"image": "a"}'; }
        id=$(make | tr -dc 0-9)
        { make; c /$id -X PATCH -d '{"image": "b"}'; c ''; c /mine; c /$id/events | grep .
          c /$id -X DELETE >/dev/null; c /$id/events; } | sed "s/$id/7/" >seen"""
    assert misfire.run(script, REAL_FILES, world={"routes": routes}).status == 0
    assert (misfire.folder / "seen").read_text().splitlines() == [
        '{"image":"a","id":7,"state":"up"}',
        '{"image":"b","id":7,"state":"up"}',
        '{"data":[{"image":"b","id":7,"state":"up"}]}',
        '{"url":"/a/{b}/{{c}}","n":"1","m":1.5,"t":"on"}',
        'data: {"n":1}',
        '{"error":"no such box: 7"}']


def test_names_are_valid_and_unique(misfire):
    assert [route["name"] for route in draft(misfire, BOXES)] == [
        "get_boxes", "post_boxes", "get_boxes_mine", "boxes_get", "boxes_get_2",
        "delete_boxes_box-id", "op_1_stream"]


def test_a_file_as_an_editor_saves_it_gives_the_same_draft(misfire):
    assert draft(misfire, "\ufeff" + BOXES.replace("\n", "\r\n")) == draft(misfire, BOXES)
    plain = getting({"type": "boolean"})
    assert draft(misfire, "\ufeff" + json.dumps(plain), name="api") == draft(misfire, plain)


def test_swagger_2(misfire):
    body = {"in": "body", "schema": {"required": ["name"], "properties": {
        "name": {"type": "string"}, "idempotencyToken": {"type": "string"}}}}
    document = {"swagger": "2.0", "basePath": "/v1/", "produces": ["application/json"], "paths": {
        "/{id}/policies": {"post": {"parameters": [body], "responses": {"202": {}}}},
        "/{id}/policies/{name}": {
            "delete": {"responses": {"200": {"examples": {"text/plain": "gone"}}}}}}}
    assert draft(misfire, document) == [
        {"name": "post_id_policies", "method": "POST", "path": "/v1/{id_2}/policies",
         "creates": "policy", "id": "{body.name}", "idempotency_key": "{body.idempotencyToken}",
         "reply": {"status": 202}},
        {"name": "delete_id_policies_name", "method": "DELETE", "path": "/v1/{id}/policies/{name}",
         "deletes": "policy", "id": "{name}", "reply": {"text": "gone"}}]


def test_paths_are_made_valid_and_put_in_order(misfire):
    paths = ["/{proxy+}", "/a/{body}/{body}", "/a/{x.y}:go", "/a/b?c=d", "/v/{name=p/*/q/**}:stop"]
    document = {"openapi": "3.0.0", "paths": {path: {"get": {}} for path in paths}}
    assert [route["path"] for route in draft(misfire, document)] == [
        "/a/b", "/v/p/{name}/q/{name_2...}:stop", "/a/{x_y}:go", "/a/{body_2}/{body_3}",
        "/{proxy...}"]


def test_a_post_alone_makes_no_resource(misfire):
    document = {"openapi": "3.0.0", "paths": {"/a": {"post": {}}, "/a/{id}": {"get": {}}}}
    assert [set(route) for route in draft(misfire, document)] == 2 * [{"name", "method", "path"}]


def reference(name):
    return {"$ref": f"#/s/{name}"}


@pytest.mark.parametrize("level", [
    lambda below: {"properties": {f"p{n}": below for n in range(9)}},
    lambda below: {"allOf": 9 * [below]},
    lambda below: {"oneOf": 9 * [below]}])
def test_a_schema_that_multiplies_gives_a_small_reply(misfire, level):
    schemas = {f"s{n}": level(reference(f"s{(n + 1) % 500}")) for n in range(500)}
    assert len(json.dumps(draft(misfire, getting(reference("s0"), **schemas)))) < 40_000


@pytest.mark.parametrize("schema", [
    reference("loop"), reference("none"), {"$ref": "other.json#/a"}, {"$ref": "#/s/%~"}, 5,
    {"type": 5, "properties": [], "required": 1, "enum": {}, "allOf": "a"},
    {"example": json.loads("[" * 40 + "]" * 40)}])
def test_a_schema_that_says_nothing_usable_gives_an_empty_reply(misfire, schema):
    assert draft(misfire, getting(schema, loop=reference("loop")))[0]["reply"] == {"json": {}}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
REFUSED = {
    "not an OpenAPI file": "",
    "api.yaml:2:": "openapi: 3.0.0\npaths: a: b",
    "line 1, column": {"openapi": float("nan")},
    "no operation": "openapi: 3.0.0\npaths: []",
    "do not pair": "openapi: 3.0.0\npaths: {'/{a': {get: {}}}",
    "bundle it first": "openapi: 3.0.0\npaths: {/a: {$ref: a.yaml}}",
    "2000000 JSON values": BOMB,
    "aliases written out, it is nested deeper": "a: &a [*a]",
    "nested deeper than the limit": "[" * 100_000,
    "5000 operations": {"openapi": "3.0.0", "paths": {f"/{n}": {"get": {}} for n in range(5001)}},
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.slow
def test_a_bad_file_is_explained(misfire, message):
    result = init(misfire, REFUSED[message])
    assert result.status == 2 and "api." in result.err and message in result.err, result
    assert not (misfire.folder / "misfire.json").exists()
