// A worker that runs a command for each task of a project, through a client whose types come from the OpenAPI document.
//
//   AWP_URL=http://127.0.0.1:7430 AWP_API_TOKEN=... npx tsx worker.ts PROJECT COMMAND...
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./awp.js";

const [projectSlug, program, ...args] = process.argv.slice(2);
const awp = createClient<paths>({
  baseUrl: process.env.AWP_URL,
  headers: { Authorization: `Bearer ${process.env.AWP_API_TOKEN}` },
  // Sends a request until it is answered. Its key makes it happen once.
  async fetch(request) {
    request.headers.set("Idempotency-Key", crypto.randomUUID());
    for (; ; await sleep(500)) {
      const response = await fetch(request.clone()).catch(() => undefined);
      if (response && ![429, 502, 503, 504].includes(response.status)) return response;
    }
  },
});
delete process.env.AWP_API_TOKEN; // so that no command gets it

function must<T>(answer: { data?: T; error?: components["schemas"]["Failure"] }): T {
  if (answer.error) throw new Error(answer.error.error.message, { cause: answer.error.error.code });
  return answer.data!;
}

async function work(task: components["schemas"]["TaskNextResult"]) {
  const name = { projectSlug, taskSlug: task.slug }, held = { ...name, token: task.token };
  const path = `${projectSlug}/${task.slug}`;
  const { id } = must(await awp.POST("/v1/wap_commit", { body: { action: program, probability: 0.9, task: path } }));
  const child = spawn(program, args, { stdio: ["pipe", "inherit", "inherit"], env: { ...process.env, AWP_TASK: path } });
  child.stdin.on("error", () => {}).end(task.body); // the command need not read it
  const done = once(child, "exit");
  try {
    do must(await awp.POST("/v1/task_renew", { body: { ...held, ttlSeconds: 60 } }));
    while (!(await Promise.race([done, sleep(20_000)])));
  } finally {
    child.kill(); // if the lease is lost, another may have the task
  }
  const passed = child.exitCode === 0;
  must(await awp.POST("/v1/wap_resolve", { body: { id, status: passed ? "succeeded" : "failed" } }));
  must(await awp.POST("/v1/task_note", { body: { ...name, text: `${program} exited with ${child.exitCode}.` } }));
  if (passed) must(await awp.POST("/v1/task_update", { body: { ...held, status: "completed" } }));
  else must(await awp.POST("/v1/task_fail", { body: { ...held, reason: `exit status ${child.exitCode}` } }));
}

for (;;) {
  try {
    await work(must(await awp.POST("/v1/task_next", { body: { projectSlug, waitSeconds: 30, ttlSeconds: 60 } })));
  } catch (error) {
    if (!["none-ready", "superseded", "held"].includes(String((error as Error).cause))) throw error;
  }
}
