"""Makes seeded file operations in each folder of TOP, and prints all that it sees.

usage: file_operations.py TOP STEPS [pause]

Each folder's name is its seed. With `pause` it makes a request halfway, with files still open. Two
runs in equal folders must print the same, so times and inodes are printed only as relations.
"""

import ctypes
import errno
import fcntl
import mmap
import os
import random
import socket
import stat
import subprocess
import sys
import urllib.request

LIBC = ctypes.CDLL(None, use_errno=True)
NAMES = ["a", "b", "c", "d", "e"]


def make_tree(top, seed):
    """What is there before a run: files, folders, links of both kinds, and odd modes."""
    chance = random.Random(seed)
    files = []

    def fill(folder, depth):
        os.mkdir(folder)
        for name in NAMES:
            path, kind = f"{folder}/{name}", chance.randrange(8)
            if kind < 2 and depth < 2:
                fill(path, depth + 1)
            elif kind < 5:
                with open(path, "w") as file:
                    file.write(f"{name}{depth}" * chance.randrange(1, 9))
                os.chmod(path, chance.choice([0o644, 0o644, 0o755, 0o444]))
                files.append(path)
            elif kind == 5:
                os.symlink("/".join(chance.choices(NAMES, k=chance.randrange(1, 3))), path)
            elif kind == 6 and files:
                os.link(chance.choice(files), path)

    fill(top, 0)


class Sequence:
    def __init__(self, top):
        self.top = top
        self.chance = random.Random(os.path.basename(top))
        self.pick = self.chance.choice
        self.files, self.paths = [], []
        self.folder = os.open(top, os.O_RDONLY)
        self.operations = [name for name in dir(self) if name.startswith("do_")]
        self.operations += ["do_open", "do_open", "do_write", "do_rename", "do_mkdir"] * 2

    def path(self):
        parts = self.chance.choices(NAMES, k=self.pick([1, 1, 1, 2, 2, 3]))
        style = self.chance.randrange(14)
        if style == 0:
            parts.append(self.pick(["", "."]))
        if style == 1 and os.path.isdir(parts[0]) and not os.path.islink(parts[0]):
            parts[1:1] = ["..", self.pick(NAMES)]
        self.paths.append(os.path.join(self.top if style > 10 else "", "/".join(parts)))
        return self.paths[-1]

    def file(self):
        if not self.files:
            raise OSError(errno.EBADF, "")
        return self.pick(self.files)

    def do_open(self):
        flags = self.pick([os.O_RDONLY, os.O_WRONLY, os.O_RDWR])
        for flag in os.O_CREAT, os.O_CREAT, os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW:
            flags |= flag if self.chance.random() < 0.25 else 0
        mode = self.pick([0o666, 0o600, 0o444, 0o755])
        self.files.append(os.open(self.path(), flags | os.O_NONBLOCK, mode))

    def do_close(self):
        file = self.file()
        self.files.remove(file)
        os.close(file)

    def do_write(self):
        return os.write(self.file(), self.chance.randbytes(self.pick([1, 9])).hex().encode())

    def do_read(self):
        return os.read(self.file(), 7)

    def do_map(self):
        with mmap.mmap(self.file(), 0) as memory:
            memory[0] = ord("M")
            return memory[:9]

    def do_lock(self):
        how = self.pick([fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_UN])
        self.pick([fcntl.flock, fcntl.lockf])(self.file(), how | fcntl.LOCK_NB * (how != 8))

    def do_truncate(self):
        os.truncate(self.pick([self.path, self.file])(), self.pick([0, 3, 40]))

    def do_mkdir(self):
        os.mkdir(self.path(), self.pick([0o777, 0o700, 0o777, 0o500]))

    def do_rmdir(self):
        os.rmdir(self.path())

    def do_unlink(self):
        os.unlink(self.path(), dir_fd=self.pick([None, self.folder]))

    def do_rename(self):
        os.rename(self.path(), self.path(), dst_dir_fd=self.pick([None, self.folder]))

    def do_rename_with_flags(self):
        here, flags = -100, self.pick([1, 2])
        if LIBC.renameat2(here, self.path().encode(), here, self.path().encode(), flags):
            raise OSError(ctypes.get_errno(), "")

    def do_link(self):
        os.link(self.path(), self.path(), follow_symlinks=self.pick([True, False]),
                src_dir_fd=self.folder)

    def do_link_unnamed(self):
        file = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o640)
        self.files.append(file)
        os.link(f"/proc/self/fd/{file}", self.path(), src_dir_fd=self.folder)

    def do_symlink(self):
        os.symlink(self.path(), self.path())

    def do_socket(self):
        path = os.path.relpath(self.path())
        with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
            server.bind(path)
            server.listen()
            client.connect(path)
            os.unlink(path)
            return server.getsockname(), client.getpeername()

    def do_chmod(self):
        os.chmod(self.pick([self.path, self.file])(), self.pick([0o700, 0o755, 0o555, 0o644]))

    def do_attribute(self):
        target = self.pick([self.path, self.file])()
        os.setxattr(target, "user.mark", self.pick([b"1", b"22"]))

    def do_utime(self):
        target, time = self.pick([self.path, self.file])(), self.chance.randrange(10**15)
        os.utime(target, ns=(time, time + 1))
        return os.stat(target).st_mtime_ns, os.stat(target).st_atime_ns

    def do_chdir(self):
        os.chdir(self.pick([self.path(), self.top, self.folder]))

    def do_getcwd(self):
        return os.getcwd(), os.readlink("/proc/self/cwd")

    def do_stat(self):
        return self.describe(self.pick([os.stat, os.lstat])(self.path()))

    def do_fstat(self):
        return self.describe(os.fstat(self.file()))

    def do_same(self):
        return os.path.samestat(os.fstat(self.file()), os.stat(self.path()))

    def do_access(self):
        return os.access(self.path(), self.pick([os.F_OK, os.W_OK, os.X_OK]))

    def do_realpath(self):
        return os.path.realpath(self.path())

    def do_list(self):
        with os.scandir(self.path()) as entries:
            return sorted((entry.name, entry.is_symlink(), entry.inode() == os.lstat(entry).st_ino)
                          for entry in entries)

    def do_run(self):
        if self.chance.random() < 0.7:
            return
        path = "./" + self.pick(NAMES)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755), "w") as script:
            script.write('#!/bin/sh -e\necho "$0" "$@"; echo x >>a\n')
        done = subprocess.run([path, "one", "two"], capture_output=True)
        return done.returncode, done.stdout

    @staticmethod
    def describe(status):
        is_file = stat.S_ISREG(status.st_mode)
        return stat.filemode(status.st_mode), status.st_nlink, status.st_size if is_file else 0

    def dump(self, path):
        print(path, self.describe(os.lstat(path)), os.listxattr(path, follow_symlinks=False))
        if os.path.islink(path):
            print(os.readlink(path))
        elif os.path.isdir(path):
            os.chmod(path, 0o700)
            for name in sorted(os.listdir(path)):
                self.dump(f"{path}/{name}")
        elif os.path.isfile(path):
            with open(path, "rb") as file:
                print(file.read())

    def run(self, steps):
        for _ in range(steps):
            operation = self.pick(self.operations)
            try:
                result = getattr(self, operation)()
            except (OSError, ValueError) as error:
                result = errno.errorcode.get(getattr(error, "errno", 0), "refused")
                # Which of several errors comes first depends on the kernel's version.
                if "rename" in operation and any(path.endswith("/") for path in self.paths):
                    result = "refused"
            print(operation, result, *self.paths)
            self.paths.clear()

    def end(self):
        for file in [*self.files, self.folder]:
            os.close(file)
        self.dump(self.top)


def request():
    if "MISFIRE_SANDBOX_URL" in os.environ:
        urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/health", timeout=30)


if __name__ == "__main__":
    top, steps, pauses = sys.argv[1], int(sys.argv[2]), len(sys.argv) > 3
    for seed in sorted(os.listdir(top)):
        print("seed", seed)
        os.chdir(f"{top}/{seed}")
        sequence = Sequence(f"{top}/{seed}")
        sequence.run(steps // 2)
        if pauses:
            request()
        sequence.run(steps // 2)
        sequence.end()
    request()
