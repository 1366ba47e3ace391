import { render } from "ink";
import { createElement } from "react";

function Rows({ rows }) {
  return rows.length;
}

render(createElement(Rows));
