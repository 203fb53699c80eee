import stat
import subprocess

from sumsift.storage.store import Store


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_home_is_its_owners_alone_and_git_ignores_it(tmp_path, home):
    Store(home).backend.write("a/text", "private")
    assert mode(home) == 0o700
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path)


def test_an_open_home_is_closed_once_so_that_a_team_can_open_it_again(home):
    (home / "store").mkdir(parents=True)
    (home / ".DS_Store").touch()
    (home / ".gitignore").write_text("*\n")
    home.chmod(0o755)
    Store(home)
    assert mode(home) == 0o700
    home.chmod(0o770)
    Store(home)
    assert mode(home) == 0o770


def test_among_the_users_own_files_only_its_folders_are_closed(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.csv").touch()
    Store(tmp_path)
    assert (mode(tmp_path), mode(tmp_path / "store")) == (0o755, 0o700)
    assert not (tmp_path / ".gitignore").exists()
    assert (tmp_path / "results" / ".gitignore").exists()
