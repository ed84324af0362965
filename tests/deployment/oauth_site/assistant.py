from agent import Assistant
from chatproject.sect import assistant as sect

assistant = Assistant(tools=[sect.cultivators, sect.transfer_cultivator])
