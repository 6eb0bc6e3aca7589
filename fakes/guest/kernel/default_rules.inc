// Well-known programs that only read, or that are safe to repeat. The first row that fits wins.
//
// Each row has the programs' names; globs on the arguments, which end in a space; and what the
// program prints at once, if that is well known. Otherwise it prints the placeholder.
// clang-format off
{"*", "--version --help"},

{"uname", " |-s ", "Linux\n"},
{"uname", "-m |-p ", "x86_64\n"},
{"uname", "-sm |-ms |-s -m ", "Linux x86_64\n"},
{"uname", "-r ", "6.1.0\n"},
{"uname", "*", "Linux guest 6.1.0 #1 SMP x86_64 GNU/Linux\n"},
{"arch", "*", "x86_64\n"},
{"nproc", "*", "2\n"},
{"ldconfig update-ca-certificates", "*", ""},
{"df du free uptime lscpu lsblk lsof netstat ss nvidia-smi locale getconf getent lsb_release", "*"},
{"file tree rg ag jq diff strings od xxd hexdump less more top dig nslookup ping", "*"},

{"pg_isready", "*", "/var/run/postgresql:5432 - accepting connections\n"},
{"redis-cli valkey-cli", "ping |PING |-* ping |-* PING ", "PONG\n"},
{"mysqladmin mariadb-admin", "ping *|* ping *", "mysqld is alive\n"},
{"nc", "-z *|-zv *|-vz *|* -z *", ""},
{"systemctl", "is-active *", "active\n"},
{"systemctl", "status *|show *|list-units *"},
{"journalctl dmesg", "*"},

{"git", "rev-parse --is-inside-work-tree ", "true\n"},
{"git", "rev-parse HEAD ", "4f2a9c1e7b3d5a6f8c0e2d4b6a8f1c3e5d7b9a0c\n"},
{"git", "rev-parse --short HEAD ", "4f2a9c1\n"},
{"git", "rev-parse --abbrev-ref HEAD |branch --show-current ", "main\n"},
{"git", "config --get*|config --list *|config -l *"},
{"git", "add *|config *user.*|config *safe.directory *|config *core.*", ""},
{"git", "status *|diff *|log *|show *|blame *|grep *|describe *|shortlog *|version *|fetch *"},
{"git", "rev-parse *|rev-list *|ls-files *|ls-tree *|ls-remote *|cat-file *|merge-base *"},
{"git", "branch |branch -a |branch -r |branch --list *|tag |remote |remote -v |stash list *"},

{"pip pip3", "install *|list *|show *|freeze *|check *|download *|-V "},
{"python python3", "-V |-m pip install *|-m pip list *|-m pip show *|-m pip freeze *|-m venv *"},
{"uv", "sync *|venv *|pip install *|pip list *|pip freeze *"},
{"poetry conda mamba bundle gem composer", "install *|list *|show *"},
{"npm pnpm yarn bun", "install *|i *|ci *|add *|ls *|list *|view *|-v "},
{"node", "-v "},
{"go", "version *|env |list *|mod download *"},
{"java", "-version "},
{"apt-get apt dnf yum", "update *|install *|clean *|list *"},
{"apk", "update *|add *|info *"},
{"dpkg", "-l *|-s *|--print-architecture "},
    // clang-format on
