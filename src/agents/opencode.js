// wade's hooks for OpenCode. Each handler asks `wade hook`, which answers in Claude's format.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";

const settings = SETTINGS;
const READERS = new Set(["read", "grep", "glob", "list"]);

function ask(event, payload) {
  const hook = settings.hooks[event];
  if (!hook) return Promise.resolve({});
  return new Promise((resolve, reject) => {
    const child = spawn(hook.words[0], hook.words.slice(1), {
      stdio: ["pipe", "pipe", "ignore"],
      timeout: hook.timeout * 1000,
      killSignal: "SIGKILL",
    });
    const chunks = [];
    child.on("error", reject);
    child.stdin.on("error", () => {});
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.on("close", (code, signal) => {
      if (code !== 0) return reject(new Error(`it ended with ${signal ?? code}`));
      resolve(Buffer.concat(chunks).toString().trim() || "{}");
    });
    child.stdin.end(JSON.stringify(payload));
  }).then(JSON.parse);
}

const askGently = (event, payload) => ask(event, payload).catch(() => ({}));
const contextOf = (reply) => reply.hookSpecificOutput?.additionalContext;

export const Wade = async ({ client, directory: cwd }) => {
  if (settings.standBackFor && process.env[settings.standBackFor]) return {};
  const [nudged, subagents, steps] = [new Set(), new Set(), new Set()];
  let context, model;
  // Tells wade what OpenCode's own output leaves out.
  const tell = (event) => {
    const line = `${JSON.stringify(event)}\n`;
    if (settings.report) appendFileSync(settings.report, line);
    else if (settings.unattended) process.stdout.write(line);
  };
  return {
    "tool.execute.before": async ({ tool }, { args }) => {
      const reply = await ask("pre-tool-use", { cwd, tool_name: tool, tool_input: args }).catch((error) => {
        if (READERS.has(tool)) return {};
        throw new Error(`wade's guard could not judge this call, so it is refused: ${error.message}`);
      });
      // A plugin cannot put a question to the user, so `ask` refuses too.
      const { permissionDecision, permissionDecisionReason } = reply.hookSpecificOutput ?? {};
      if (["deny", "ask"].includes(permissionDecision)) throw new Error(permissionDecisionReason);
    },
    "tool.execute.after": async ({ tool, args }, output) => {
      if (READERS.has(tool)) return;
      const text = contextOf(await askGently("post-tool-use", { cwd, tool_name: tool, tool_input: args }));
      if (text) output.output += `\n\n${text}`;
    },
    "experimental.chat.system.transform": async (_input, output) => {
      const text = await (context ??= askGently("session-start", { cwd }).then(contextOf));
      if (text) output.system.push(text);
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID, status } = properties ?? {};
      if (type === "session.created" && info.parentID) subagents.add(info.id);
      if (type === "session.status" && status.type === "retry") tell(status);
      if (type === "message.updated" && info.modelID && !model) {
        model = `${info.providerID}/${info.modelID}`;
        tell({ type: "model", model });
      }
      if (settings.report && part?.type === "step-finish" && !steps.has(part.id)) {
        steps.add(part.id);
        const session = subagents.has(part.sessionID) ? null : part.sessionID;
        tell({ type: "step_finish", sessionID: session, part });
      }
      if (type === "session.idle" && !subagents.has(sessionID)) {
        const reply = await askGently("stop", { cwd, stop_hook_active: nudged.delete(sessionID) });
        if (reply.decision !== "block") return;
        nudged.add(sessionID);
        const body = { parts: [{ type: "text", text: reply.reason }] };
        await client.session.prompt({ path: { id: sessionID }, body }).catch(() => {});
      }
    },
  };
};
