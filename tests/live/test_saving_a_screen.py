import json

from observer.sources.tmux.servers import open_pane, private_server

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def test_a_saved_pane_is_redacted_and_replays(world, tmp_path):
    cast = tmp_path / "screen.cast"
    script = f"echo 'The invoice parser is ready.'; echo; echo token {SECRET}; exec sleep 60"
    with private_server("tmux") as tmux:
        pane = open_pane(tmux, "shop", (80, 24), ["sh", "-c", script])
        socket = tmux.run("display", "-p", "#{socket_path}").strip()
        command = ("explain", "-S", socket, "-t", pane, "--save", str(cast), "--seconds", "1")
        world.run(*command)
        assert "File exists" in world.run(*command, code=1)
    assert "token" in cast.read_text()
    assert SECRET[-12:] not in cast.read_text()
    assert "The invoice parser is ready." in json.loads(world.run("replay", str(cast), "--json"))["handshake"]
