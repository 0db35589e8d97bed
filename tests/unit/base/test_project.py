from observer.base.project import project_of


def test_an_empty_git_folder_above_does_not_make_a_project(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "shop").mkdir()
    assert project_of(str(tmp_path / "shop")) == str(tmp_path / "shop")
    (tmp_path / ".git/HEAD").touch()
    assert project_of(str(tmp_path / "shop")) == str(tmp_path)
