#include "scenarios/import/frames.hpp"

#include "harness/base/strings.hpp"
#include "scenarios/import/pattern.hpp"

namespace misfire::importer {
namespace {

struct Library {
  std::string_view pattern;  // Anywhere in a frame.
  std::string_view name;
};

constexpr auto libraries = std::to_array<Library>({
    {R"(docker[/\\]+(?:api|models|client|types|containers|execs|images)\b|dockerode|dockerjava|)"
     R"(moby/client|bollard)",
     "docker"},
    {"kubernetes|k8s|kube_client", "kubernetes"},
    {R"(\b(?:e2b|modal|sprites)(?:\b|_))", "vm"},
    {R"(\b(?:blaxel|daytona))", "sandbox"},
});

struct Function {
  // For the library's name, a space, and the function's full name with no underscores.
  std::string_view pattern;
  std::string_view operation;  // The pattern's group, if it has one, completes it.
};

// A function that makes one request comes before those that call it.
constexpr auto functions = std::to_array<Function>({
    {R"(^docker .*exec\.?(create|start|inspect|resize)(?:cmd|$))", "docker.exec_"},
    {R"(^docker .*(create|start|inspect|resize)exec)", "docker.exec_"},
    {R"(^docker .*(?:execrun|execattach|container\.exec)$)", "docker.exec_start"},
    {R"(^docker .*\b(inspect|remove|list)image)", "docker.image_"},
    {R"(^docker .*\b(create|inspect|remove|list)network)", "docker.network_"},
    {R"(^docker .*\b(create|inspect|remove|list)volume)", "docker.volume_"},
    {R"(^docker .*(?:putarchive|copy\w*tocontainer|uploadtocontainer))", "docker.put_archive"},
    {R"(^docker .*(?:getarchive|fromcontainer))", "docker.get_archive"},
    {R"(^docker .*\b(create|start|stop|restart|kill|wait|attach|inspect|remove|list)container)",
     "docker."},
    {R"(^docker .*\b(pull|build)image)", "docker."},
    {R"(^docker .*\b(?:container|image|server)?(start|stop|restart|kill|wait|logs|attach|pause|)"
     R"(unpause|rename|top|stats|commit|pull|build|events|ping|version|info)$)",
     "docker."},
    {R"(^docker .*\bcontainer\.?(create|inspect|remove|list)$)", "docker."},
    {R"(^docker .*\bcontainers$)", "docker.list"},
    {R"(^docker .*\bimages$)", "docker.image_list"},
    {R"(^docker .*(?:multiplexedresponse|logcontainer))", "docker.logs"},
    {R"(^kubernetes .*(?:podexec|websocketcall|wsclient|execwebsocket|remotecommand))", "vm.exec"},
    {R"(^kubernetes .*(?:(?:pod|container|consume|read|get|watch)log|monitorpod|\blogs?\b))",
     "vm.logs"},
    {R"(^kubernetes .*(?:watch|iterresplines))", "vm.watch"},
    {R"(^kubernetes .*createnamespaced(?:pod|job))", "vm.run"},
    {R"(^kubernetes .*\b(create|list|patch)(?:namespaced|\w+forallnamespaces))", "vm."},
    {R"(^kubernetes .*readnamespaced)", "vm.get"},
    {R"(^kubernetes .*delete(?:collection)?namespaced)", "vm.remove"},
    {R"(^vm .*\b(?:filesystem\.)?write(?:files)?$)", "vm.write_file"},
    {R"(^vm .*\bfilesystem\.read$)", "vm.read_file"},
    {R"(^vm .*\bcreate(?:sandbox)?$)", "vm.create"},
    {R"(^vm .*\b(?:clsconnect|connectsandbox|getinfo)$)", "vm.get"},
    {R"(^vm .*\bsettimeout$)", "vm.set_timeout"},
    {R"(^sandbox .*\b(?:write|uploadfiles?)$)", "sandbox.write_file"},
    {R"(^sandbox .*\b(?:read|downloadfiles?)$)", "sandbox.read_file"},
    {R"(^sandbox .*\bstreamlogs$)", "sandbox.stream_logs"},
    {R"(^sandbox .*logs$)", "sandbox.logs"},
});

}  // namespace

std::optional<Frame> frame_in(std::string_view line) {
  static const Pattern python(R"(File ".*", line \d+(?:, in (\S+))?|\.py:\d+: in (\S+))");
  // Node's and Java's, the two lines of Go's, and Rust's.
  static const Pattern other(
      R"((?:^|\s)at (?:async |new )?(?:([\w$.<>/#]+) ?(?:\[as \w+\] )?\(.*\)|\S+:\d+))"
      R"((?: ~?\[.*\]| \{)?\s*$|^([\w.-]+/[\w./-]+(?:\(\*?\w+\)\.\w+)?)\(.*\)$|^\s+\S+\.go:\d+|)"
      R"(^\s*\d+: ([\w<]+::[\w:<> ]*\w)(?:::\{\{closure\}\})*$)");
  const auto in_python = python.find(line);
  const auto found = in_python ? in_python : other.find(line);
  if (!found) return std::nullopt;
  return Frame{
      *std::ranges::max_element(found->begin() + 1, found->end(), {}, &std::string_view::size),
      in_python.has_value()};
}

Details progress_in(std::string_view line) {
  static const Pattern reader(
      R"(in (?:_receive_response_body|a?iter_raw|read_chunked|_update_chunk_length|_error_catcher|)"
      R"(_read_from_socket|frames_iter\w*)\b|(?:Chunked|FixedLength|Framing)Source|)"
      R"((?:Chunked|ContentLength)InputStream)");
  static const Pattern websocket(R"(WebSocketReader|in recv_(?:data_)?frame\b)");
  if (websocket.in(line)) return sign::websocket | sign::mid_reply;
  return reader.in(line) ? sign::mid_reply : 0;
}

void Call::consider(std::string_view function, std::string_view line) {
  static const PatternTable by_frame(libraries);
  static const PatternTable by_name(functions);
  for (const auto library : by_frame.rows_in(line)) {
    const auto name =
        concat({libraries.at(library).name, " ", replace_all(lowercase(function), "_", "")});
    const auto rows = by_name.rows_in(name);
    if (rows.empty() || rows[0] > rank) continue;
    rank = rows[0];
    operation =
        concat({functions.at(rank).operation, by_name[rank].find(name).value_or(Groups{})[1]});
  }
}

}  // namespace misfire::importer
