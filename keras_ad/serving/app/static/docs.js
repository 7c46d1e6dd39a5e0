import { $, element } from "./dom.js";

// Between backticks is code.
const prose = (text = "") =>
  text.split("`").map((part, place) => (place % 2 ? element("code", {}, part) : part));

function type(schema = {}) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").pop();
    return [element("a", { href: `#${name}` }, name)];
  }
  if (schema.anyOf) return schema.anyOf.flatMap((one, place) => [place ? " or " : "", ...type(one)]);
  if (schema.items) return ["list of ", ...type(schema.items)];
  if (schema.additionalProperties) return ["map of ", ...type(schema.additionalProperties)];
  return [schema.enum?.join(" | ") ?? (schema.format === "binary" ? "file" : schema.type ?? "")];
}

const row = (name, schema, text) =>
  element(
    "tr",
    {},
    element("th", { scope: "row" }, element("code", {}, name)),
    element("td", {}, ...type(schema)),
    element("td", {}, ...prose(text)),
  );

function fields({ properties, additionalProperties }) {
  const all = { ...properties, ...(additionalProperties && { "…": additionalProperties }) };
  return Object.entries(all).map(([name, schema]) => row(name, schema, schema.description));
}

const card = (title, text, rows) =>
  element(
    "section",
    { className: "card", id: title },
    element("h3", {}, element("code", {}, title)),
    element("p", {}, ...prose(text)),
    element("table", {}, ...rows),
  );

function route(path, method, { summary, description, parameters = [], requestBody, responses }) {
  const schemaOf = ({ content = {} }) => Object.values(content)[0]?.schema;
  const body = requestBody && schemaOf(requestBody);
  return card(`${method.toUpperCase()} ${path}`, `${summary[0]}${summary.slice(1).toLowerCase()}. ${description}`, [
    ...parameters.map((each) => row(each.name, each.schema, `In the ${each.in}.`)),
    ...(body ? [row("body", body.$ref && body, Object.keys(requestBody.content)[0]), ...fields(body)] : []),
    ...Object.entries(responses).map(([status, reply]) => row(status, schemaOf(reply), reply.description)),
  ]);
}

const { info, paths, components } = await (await fetch("/openapi.json")).json();
$("main").append(
  element("p", {}, ...prose(info.description)),
  element("h2", {}, "Routes"),
  ...Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => route(path, method, operation)),
  ),
  element("h2", {}, "Types"),
  ...Object.entries(components.schemas).map(([name, schema]) => card(name, schema.description, fields(schema))),
);
