"""A stand-in for OpenML on loopback.

No list of evaluations or setups was recorded, so those replies, like the made-up data set, are
built from the API's specification.
"""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

from tests.samples import customers

PREFIX = "/api/v1/xml/"


def xml(name, content, namespace=' xmlns:oml="http://openml.org/openml"'):
    """A list repeats the element. In a dict, `@name` is an attribute and `#text` the text."""
    if isinstance(content, list):
        return "".join(xml(name, each, "") for each in content)
    if not isinstance(content, dict):
        content = {"#text": "" if content is None else content}
    attributes = "".join(f' {key[1:]}="{v}"' for key, v in content.items() if key[0] == "@")
    inner = "".join(xml(key, value, "") for key, value in content.items() if key[0] not in "@#")
    text = escape(str(content.get("#text", "")))
    return f"<oml:{name}{namespace}{attributes}>{text}{inner}</oml:{name}>"


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.replies = {}
        self.evaluations = []  # (task, setup, value)
        self.setups = {}  # id -> (flow, [(flow, name, value)])
        self.faults = {}  # part of a path -> the faults that its next requests meet
        self.refusals = {}  # path -> OpenML's error code
        self.asked = []
        self.keys = set()
        self.released = threading.Event()

    def replay(self, path, text):
        """Every address in a recorded reply is turned to this server."""
        self.replies[path] = re.sub(r"(?<=>)https?://[^/<]+", self.address, text)

    def answer(self, path):
        if path in self.replies and path not in self.refusals:
            return 200, self.replies[path]
        words = path.split("/")
        filters = dict(zip(words[2::2], words[3::2], strict=False))
        if code := self.refusals.get(path) or (filters.get("study") == "14" and 555):
            return 412, xml("error", {"code": code, "message": "Refused"})
        if path.startswith("evaluation/list"):
            found = [
                self._evaluation(run, *each, filters["function"])
                for run, each in enumerate(self.evaluations)
                if each[0] == int(filters["task"]) and ("tag" not in filters or run < 3)
            ]
            return self._page("evaluation", found, filters, 542)
        if path.startswith("setup/list"):
            found = [self._setup(int(each)) for each in filters["setup"].split(",")]
            return self._page("setup", list(filter(None, found)), filters, 674)
        return 412, xml("error", {"code": 151, "message": "Unknown id"})

    def _page(self, what, found, filters, code_for_none):
        if page := found[int(filters["offset"]) :][: int(filters["limit"])]:
            return 200, xml(f"{what}s", {what: page})
        return 412, xml("error", {"code": code_for_none, "message": "No results"})

    def _evaluation(self, run, task, setup, value, function):
        ids = {"run_id": run, "task_id": task, "setup_id": setup, "flow_id": 1, "data_id": 1}
        names = {"flow_name": "flow", "data_name": "data", "upload_time": "2020-01-01 00:00:00"}
        return ids | names | {"uploader": 1, "function": function, "value": value}

    def _setup(self, id):
        if id not in self.setups:
            return None
        flow, settings = self.setups[id]
        same = {"flow_name": "f", "full_name": "f", "data_type": "option", "default_value": None}
        parameters = [
            same | {"id": place, "flow_id": owner, "parameter_name": name, "value": value}
            for place, (owner, name, value) in enumerate(settings)
        ]
        return {"setup_id": id, "flow_id": flow, "parameter": parameters}

    def add_made_up_work(self):
        """Tasks 1 and 2 on one data set, a Weka flow, a scikit-learn flow, a suite and a study."""
        frame = customers(rows=90)[["spend", "plan", "y"]]
        header = "@relation r\n@attribute spend real\n@attribute plan {basic,plus,pro}\n"
        arff = f"{header}@attribute y {{no,yes}}\n@data\n{frame.to_csv(index=False, header=False)}"
        self.replies["/download/7.arff"] = arff
        described = {"id": 7, "name": "customers", "version": 1, "format": "ARFF"}
        described |= {"description": "Made up.", "default_target_attribute": "y"}
        described |= {"url": f"{self.address}/download/7.arff", "licence": "Public"}
        described["md5_checksum"] = hashlib.md5(arff.encode()).hexdigest()
        self.replies["data/7"] = xml("data_set_description", described)
        qualities = {"NumberOfInstances": 90, "NumberOfClasses": 2, "AutoCorrelation": None}
        listed = [{"name": name, "value": value} for name, value in qualities.items()]
        self.replies["data/qualities/7"] = xml("data_qualities", {"quality": listed})
        for task in (1, 2):
            self.replies[f"task/{task}"] = _task(task, self.address)

        forest = _flow(12, "sklearn.ensemble.forest.RandomForestClassifier", max_depth="null")
        scaler = _flow(13, "sklearn.preprocessing.data.StandardScaler", with_mean="true")
        steps = [{"value": {"key": key, "step_name": key}} for key in ("scale", "model")]
        chain = _flow(11, "sklearn.pipeline.Pipeline", steps=json.dumps(steps), memory="null")
        parts = {"model": forest, "scale": scaler}
        chain["component"] = [{"identifier": key, "flow": flow} for key, flow in parts.items()]
        self.replies["flow/11"] = xml("flow", chain)
        self.replies["flow/10"] = xml("flow", _flow(10, "weka.J48", C="0.25", M="2"))
        self.setups = {n: (11, [(12, "max_depth", str(n))]) for n in range(1, 5)}
        self.setups[5] = (10, [(10, "C", "0.9")])
        self.evaluations = [(1, setup, 0.9 - setup / 20) for setup in range(1, 6)] + [(1, 5, 0.75)]

        common = {"name": "n", "description": "d", "status": "active", "creation_date": "2020"}
        common |= {"creator": 1, "tasks": {"task_id": [1, 2]}}
        self.replies["study/small"] = xml("study", common | {"id": 8, "main_entity_type": "task"})
        self.replies["study/9"] = xml("study", common | {"id": 9, "main_entity_type": "run"})
        # Runs 0 to 2 have the legacy study's tag, but run 2 was given it too late.
        legacy = {"tag": {"name": "study_14"}, "runs": {"run_id": [0, 1]}, "id": 14}
        self.replies["study/14"] = xml("study", common | legacy | {"main_entity_type": "run"})


def _flow(id, name, **defaults):
    parameters = [
        {"name": key, "data_type": None, "default_value": value} for key, value in defaults.items()
    ]
    same = {"version": 1, "external_version": "1", "description": "Made up."}
    return same | {"id": id, "name": name, "class_name": name, "parameter": parameters}


def _task(id, address):
    folds = [{"@name": "number_repeats", "#text": "1"}, {"@name": "number_folds", "#text": "10"}]
    procedure = {"type": "crossvalidation", "data_splits_url": address, "parameter": folds}
    inputs = [
        {"@name": "source_data", "data_set": {"data_set_id": 7, "target_feature": "y"}},
        {"@name": "estimation_procedure", "estimation_procedure": procedure},
    ]
    sort = {"task_type_id": 1, "task_type": "Supervised Classification"}
    return xml("task", {"task_id": id, **sort, "input": inputs})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0].removeprefix(PREFIX)
        self.server.asked.append(path)
        self.server.keys.add(self.path.partition("?api_key=")[2])
        waiting = [faults for part, faults in self.server.faults.items() if part in path and faults]
        fault = waiting[0].pop(0) if waiting else None
        if fault == "stall":
            self.server.released.wait()
            return
        bad_gateway = 502, "<html><body><h1>502 Bad Gateway</h1></body></html>"
        status, text = bad_gateway if fault else self.server.answer(path)
        self.send_response(status)
        self.send_header("Content-Type", "text/xml; charset=utf-8")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
