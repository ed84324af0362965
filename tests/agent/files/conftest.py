import pytest

from agent.testing import Chat, ScriptedModel, call
from tests.agent.admin.conftest import boss, library  # noqa: F401
from tests.agent.admin.library import Desk


class FileDesk(Desk):
    """Each of its calls comes with the same files."""

    files = ()

    def call(self, tool, /, **arguments):
        self.model = ScriptedModel(call(tool, **arguments), "Done.")
        self.chat = Chat(self.assistant, self.user, self.model)
        self.reply = self.chat.send("Please.", files=self.files)
        return self.reply


@pytest.fixture
def desk_with(tmp_path):
    def make(content, user, *tools, name="list.csv"):
        desk, path = FileDesk(user, *tools), tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        desk.files = [path]
        return desk

    return make
