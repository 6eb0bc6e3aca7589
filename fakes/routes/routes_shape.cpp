#include "fakes/routes/routes_shape.hpp"

namespace misfire {
namespace {

using namespace shape;

Shape anything() {
  return {};
}
Shape status() {
  return number(200, 599).as("status", "200 by default");
}
Shape headers() {
  return map(text()).as("headers", "headers by name");
}
Shape when() {
  return map(text()).as("when", R"(globs by placeholder, such as {"body.model": "small*"})");
}
Shape turn() {
  return number(1).as("turn", "in a list: the turn of a conversation that it answers, from 1");
}
Shape from() {
  return duration().as("from", "in a list: the age at which this reply takes over");
}

Shape reply() {
  return object({
      status(),
      headers(),
      text().as("text", "the body, as text"),
      anything().as("json", "the body, as JSON"),
      duration().as("takes", "how long the work takes, before the reply"),
      from(),
      when(),
      turn(),
  });
}

Shape stream() {
  return object({
      status(),
      headers(),
      list(anything()).as("pieces", "text, or JSON sent as a line; spread evenly over `takes`"),
      duration().as("takes", "how long the work takes"),
      anything().as("final", "the record that says that the stream is complete"),
      anything().as("error", "the record that carries an injected error's {message}"),
      flag().as("replays", "false: with no cursor, it sends only a feed's new records"),
      flag().as("events", "records of JSON go as server-sent events"),
      anything().as("stdout", "with `runs`: the record for each piece of {stdout}"),
      anything().as("stderr", "with `runs`: the record for each piece of {stderr}"),
      from(),
      when(),
      turn(),
  });
}

}  // namespace

Shape routes_shape() {
  return list(object({
      text().as_required("name", "the operation is http.NAME"),
      choice("method", {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
          .as("method", "GET by default"),
      text().as_required("path", "such as /jobs/{id}, /jobs/{id}:stop or /files/{path...}"),
      when(),
      either({reply(), list(reply(), 1)}).as("reply", "the reply, or a list to choose from"),
      either({stream(), list(stream(), 1)})
          .as("stream", "a reply that comes in pieces, or a list of such"),
      flag().as("side_effect", "it must not happen twice; the default for most writes"),
      text().as("command", "what tells one piece of work from another, such as {body.command}"),
      text().as("idempotency_key", "what marks a repeat: a header's name, or such as {body.key}"),
      text().as("creates", "the kind of resource that it creates"),
      text().as("reads", "the kind of resource that it needs; 404 without it"),
      text().as("updates", "the kind of resource that it changes; 404 without it"),
      text().as("deletes", "the kind of resource that it deletes; 404 without it"),
      text().as("lists", "the kind of resource that it lists, as {items}"),
      text().as("id", "the resource's id, such as {body.name}; by default the path's {id}"),
      anything().as("item", "each resource in a list; its {id} by default"),
      choice("format", {"hex", "uuid", "number"})
          .as("fresh_id", "the form of the ids that it creates"),
      either({map(anything()), text()})
          .as("sets", "the fields that it gives its resource, for {current.NAME}"),
      text().as("runs", "the command that it runs in the guest, such as {body.command}"),
      text().as("cwd", "the folder of that command or file; / by default"),
      either({map(text()), text()}).as("env", "variables for that command"),
      text().as("writes_file", "the guest's file that it writes, such as {path}"),
      text().as("content", "what it writes there; the request's body by default"),
      text().as("reads_file", "the guest's file that it reads as {content}"),
      text().as("feed", "the feed that it reads as {items}, or streams"),
      text().as("cursor", "how many of the feed's records to skip, such as {query.after}"),
      flag().as("drains", "it removes the records that it reads from the feed"),
  }));
}

Shape feeds_shape() {
  return map(object({
      list(anything(), 1).as_required("records", "text or JSON; they appear evenly over `takes`"),
      duration().as("takes", "how long until the last one appears"),
  }));
}

}  // namespace misfire
