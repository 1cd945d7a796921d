// node bundle.js DIR: bundles the console with the packages in DIR/node_modules and writes DIR/console_assets.cpp.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, extname, join, resolve } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";
import { gzipSync } from "node:zlib";

const contentTypes = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
};

const source = fileURLToPath(new URL(".", import.meta.url));
const target = resolve(process.argv[2]);

function compiledFiles() {
  const esbuild = createRequire(join(target, "package.json"))("esbuild");
  const { outputFiles } = esbuild.buildSync({
    absWorkingDir: source,
    entryPoints: { console: "src/main.tsx" },
    nodePaths: [join(target, "node_modules")],
    outdir: target,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    write: false,
  });
  return outputFiles.map((file) => ({ name: basename(file.path), bytes: file.contents }));
}

function publicFiles() {
  const folder = join(source, "public");
  return readdirSync(folder)
    .filter((name) => extname(name) in contentTypes)
    .map((name) => ({ name, bytes: readFileSync(join(folder, name)) }));
}

// A string literal compiles many times faster than a list of numbers.
function stringView(bytes) {
  const escapes = Array.from(bytes, (byte) => `\\${byte.toString(8)}`);
  return `{"${escapes.join("")}", ${bytes.length}}`;
}

function asset({ name, bytes }) {
  const etag = `W/"${createHash("sha256").update(bytes).digest("hex").slice(0, 16)}"`;
  const texts = [`/${name}`, contentTypes[extname(name)], etag].map((text) => JSON.stringify(text));
  return `{${texts.join(", ")},\n${stringView(bytes)},\n${stringView(gzipSync(bytes, { level: 9 }))}}`;
}

writeFileSync(
  join(target, "console_assets.cpp"),
  `// Made by static/bundle.js.
#include "web/console_assets.hpp"

std::span<const warren::web::ConsoleAsset> warren::web::console_assets() {
  static constexpr ConsoleAsset assets[] = {${[...compiledFiles(), ...publicFiles()].map(asset).join(",\n")}};
  return assets;
}
`,
);
