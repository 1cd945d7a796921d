import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./styles/shell.css";
import "./styles/cluster.css";
import { App } from "./app/app";
import { restoreTheme } from "./app/theme";

restoreTheme();
render(<App />, document.body.appendChild(document.createElement("div")));
