"""A visitor without a browser, who speaks Streamlit's protocol. The load benchmark uses it too."""

from dataclasses import dataclass, field

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect


@dataclass
class Screen:
    """What one run of a page sent."""

    elements: list = field(default_factory=list)
    session: str = ""
    page: str = ""
    query: str = ""
    timers: dict = field(default_factory=dict)
    """The seconds between reruns that each live part of the page asks for."""

    def of(self, kind):
        return [getattr(element, kind) for element in self.elements if element.WhichOneof("type") == kind]

    @property
    def texts(self):
        bodies = [part.body for kind in ("markdown", "alert", "heading") for part in self.of(kind)]
        return [text.replace("\\", "") for text in bodies + [button.label for button in self.of("button")]]


class Visitor:
    """Follows the link, as a browser would."""

    def __init__(self, app):
        self._app, self.url, self.http, self._socket = app, app.url, requests.Session(), None
        self.http.get(app.link).raise_for_status()
        self.cookie = next(f"{name}={value}" for name, value in self.http.cookies.items() if name.startswith("dra-"))
        self.screen = Screen()

    def get(self, path):
        request = self.http.prepare_request(requests.Request("GET", self.url))
        request.url = self.url + path  # as it is, dots and all
        return self.http.send(request)

    def connect(self, headers=None):
        """Opens a new tab."""
        headers = {"cookie": self.cookie, "origin": self.url} | (headers or {})
        address = self.url.replace("http", "ws") + "/_stcore/stream"
        self._socket = connect(
            address, subprotocols=["streamlit"], additional_headers=headers, max_size=None, proxy=None
        ).__enter__()

    def look(self, screen="", query=""):
        """Opens a screen in a new tab."""
        self.connect()
        return self.switch(screen, query)

    def switch(self, screen, query=""):
        message = BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = screen, query
        return self._run(message)

    def act(self, values, fragment=""):
        """Reruns the page, or one live part, with widgets set: id to True (a click), a number or a text."""
        message = BackMsg()
        state = message.rerun_script
        state.page_script_hash, state.query_string, state.fragment_id = self.screen.page, self.screen.query, fragment
        for id, value in values.items():
            kind = {bool: "trigger_value", int: "int_value", float: "double_value", str: "string_value"}[type(value)]
            state.widget_states.widgets.add(id=id, **{kind: value})
        return self._run(message)

    def _run(self, message):
        self._socket.send(message.SerializeToString())
        screen = Screen(session=self.screen.session, query=message.rerun_script.query_string, page=self.screen.page)
        while True:
            got = ForwardMsg.FromString(self._socket.recv(300))
            kind = got.WhichOneof("type")
            if kind == "new_session":  # every run begins with this
                screen.session, screen.page = got.new_session.initialize.session_id, got.new_session.page_script_hash
                screen.elements, screen.timers = [], {}
            elif kind == "navigation":
                screen.page = got.navigation.page_script_hash
            elif kind == "page_info_changed":
                screen.query = got.page_info_changed.query_string
            elif kind == "auto_rerun":
                screen.timers[got.auto_rerun.fragment_id] = got.auto_rerun.interval
            elif kind == "delta" and got.delta.HasField("new_element"):
                screen.elements.append(got.delta.new_element)
            elif kind == "script_finished" and got.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                assert not any("Something went wrong" in text for text in screen.texts), self._app.output
                if got.script_finished == ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY:
                    screen.timers = self.screen.timers
                self.screen = screen
                return screen

    def upload(self, content, with_pass=True):
        session = self.look("train").session
        self.get("/_stcore/health")
        cookies = {name: value for name, value in self.http.cookies.items() if with_pass or "dra-" not in name}
        return requests.put(
            f"{self.url}/_stcore/upload_file/{session}/file",
            files={"file": ("counts.csv", content)},
            headers={"x-xsrftoken": cookies["_streamlit_xsrf"]},
            cookies=cookies,
        )
