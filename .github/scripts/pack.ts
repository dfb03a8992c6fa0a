/**
 * `deno task pack [FOLDER]`: one npm tarball for each package, in `dist/` by default.
 *
 * With `--git`, builds `dist/git/` instead, which the root `package.json` exports when npm
 * installs the repository itself.
 */

import {
  appendFileSync,
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import process from "node:process";
import { run, temporaryFolder } from "../../tests/harness/process.ts";
import { ROOT } from "../../tests/harness/tools.ts";
import {
  type Member,
  members,
  readJson,
  writeJson,
} from "../../tests/harness/workspace.ts";
import { bundle } from "./bundle.ts";

const workspace = members();

/**
 * Dependencies that every start would otherwise load as many files, mostly unused. Each goes into
 * one package only, or a user's bundle would hold it twice.
 */
const INLINED: Record<string, string[]> = {
  "@tundralibs/cacher-engines": ["devalue"],
  "@tundralibs/drivers": ["@noble/hashes"],
};

/** The other packages that a built package imports. `deno pack` leaves them out of its manifest. */
function siblingsOf(member: Member, built: string): Member[] {
  const code = readdirSync(built, { recursive: true, encoding: "utf8" })
    .filter((file) => /\.[jt]s$/.test(file))
    .map((file) => readFileSync(join(built, file), "utf8"))
    .join("\n")
    // Examples in doc comments import packages that the code does not.
    .replace(/^\s*\*(?!\/).*$/gm, "");
  return workspace.filter((other) =>
    other !== member &&
    new RegExp(`(from |^import |import\\()"${other.name}["/]`, "m").test(code)
  );
}

/** Compiles a package into a folder that npm can use, and gives that folder. */
async function build(member: Member): Promise<string> {
  const folder = temporaryFolder();
  const tarball = join(folder, "package.tgz");
  const flags = ["--allow-dirty", "--no-source-maps", "--output", tarball];
  await run([process.execPath, "pack", ...flags], {
    cwd: member.folder,
  });
  await run(["tar", "-xzf", tarball], { cwd: folder });
  const built = join(folder, "package");
  if (!existsSync(join(built, "LICENSE"))) {
    cpSync(join(ROOT, "LICENSE"), join(built, "LICENSE"));
  }

  const manifest = readJson(built, "package.json");
  // `deno pack` widens an exact version to a range.
  for (const name of Object.keys(manifest.dependencies ?? {})) {
    manifest.dependencies[name] = member.imports[name].split("@").at(-1);
  }
  for (const { name, version } of siblingsOf(member, built)) {
    manifest.dependencies = { ...manifest.dependencies, [name]: `^${version}` };
  }
  const exported = Object.values<{ types: string; default: string }>(
    manifest.exports,
  );
  const inlined = INLINED[member.name] ?? [];
  await bundle(built, exported.map((entry) => entry.default), inlined);
  for (const name of inlined) delete manifest.dependencies[name];
  for (const { types } of exported) {
    // For a module that exports nothing, the declarations are empty, and tsc takes them for a script.
    const file = join(built, types);
    if (!/\bexport\b/.test(readFileSync(file, "utf8"))) {
      appendFileSync(file, "\nexport {};\n");
    }
  }
  const cli = manifest.exports["./cli"]?.default;
  if (cli) {
    manifest.bin = { [member.name.split("/")[1]]: cli };
    const code = readFileSync(join(built, cli), "utf8").replace(/^#!.*\n/, "");
    writeFileSync(join(built, cli), `#!/usr/bin/env node\n${code}`);
    chmodSync(join(built, cli), 0o755);
  }
  writeJson(join(built, "package.json"), manifest);
  return built;
}

async function packTarballs(output: string): Promise<void> {
  mkdirSync(output, { recursive: true });
  // A tarball of an earlier version would be caught by `npm install dist/*.tgz`.
  for (const file of readdirSync(output)) {
    if (/^tundralibs-.*\.tgz$/.test(file)) rmSync(join(output, file));
  }
  for (const member of workspace) {
    const file = join(
      output,
      `${member.name.slice(1).replace("/", "-")}-${member.version}.tgz`,
    );
    await run(["tar", "-czf", file, "package"], {
      cwd: dirname(await build(member)),
    });
    console.log(relative(process.cwd(), file));
  }
}

/** The main package and its siblings in a private `node_modules`, behind a file for each export. */
async function buildForGit(output: string): Promise<void> {
  rmSync(output, { recursive: true, force: true });
  const root = readJson(ROOT, "package.json");
  const needed = new Set<string>([root.name]);
  for (const name of needed) {
    const built = await build(
      workspace.find((member) => member.name === name)!,
    );
    cpSync(built, join(output, "node_modules", name), { recursive: true });
    const { dependencies = {} } = readJson(built, "package.json");
    for (const [dependency, range] of Object.entries(dependencies)) {
      if (workspace.some((member) => member.name === dependency)) {
        needed.add(dependency);
      } else if (root.dependencies[dependency] !== range) {
        throw new Error(
          `Add "${dependency}": "${range}" to the dependencies in package.json`,
        );
      }
    }
  }

  const main = join(output, "node_modules", root.name);
  const exports: Record<string, { default: string }> =
    readJson(main, "package.json").exports;
  for (const [path, { default: file }] of Object.entries(exports)) {
    const stub = join(output, path === "." ? "index" : path);
    const target = JSON.stringify(
      `./${relative(dirname(stub), join(main, file))}`,
    );
    const hasDefault = /^export \{.*\bdefault[, ]/m.test(
      readFileSync(join(main, file), "utf8"),
    );
    const code = `export * from ${target};\n${
      hasDefault ? `export { default } from ${target};\n` : ""
    }`;
    mkdirSync(dirname(stub), { recursive: true });
    for (const extension of [".js", ".d.ts"]) {
      writeFileSync(stub + extension, code);
    }
  }
}

const [argument = join(ROOT, "dist")] = process.argv.slice(2);
if (argument === "--git") await buildForGit(join(ROOT, "dist/git"));
else await packTarballs(resolve(process.env.INIT_CWD ?? ".", argument));
