---@meta
-- Perch's extension API, for the Lua language server. lua-api.md describes it.

perch = {}

---@alias perch.Reasoning "none"|"minimal"|"low"|"medium"|"high"|"xhigh"|"max"
---@alias perch.Mode "ask"|"accept-edits"|"plan"|"bypass"
---@alias perch.Schema table<string, any> A JSON Schema.
---@alias perch.Time integer Milliseconds since the Unix epoch.
---@alias perch.View perch.Part|string A string is Markdown.
---@alias perch.Reaction perch.View|{ open: string }|nil A view to put in the chat, or the id of a chat to go to.

-- Registering, while the extension loads

---@class perch.Tool
---@field name string
---@field description string For the model.
---@field run fun(arguments: table): perch.Result|table|string|nil
---@field parameters? perch.Schema
---@field title? string For the transcript.
---@field summary? fun(arguments: table): string? Stands beside the title.
---@field parallel? boolean It may run beside other calls.
---@field read_only? boolean Plan mode allows it.
---@field children? boolean False keeps it from children.
---@field yields? boolean If its name is taken already, it is left out, and there is no clash.

---@class perch.Result
---@field text string What the model reads.
---@field status? string
---@field failed? boolean
---@field view? perch.View What the user sees instead of the text.
---@field images? string[] Absolute paths of pictures for the model.
---@field child? string The id of a chat to link to.

---@param tool perch.Tool
function perch.tool(tool) end

---@class perch.Integration
---@field tool fun(tool: perch.Tool) Registers a tool that children never get.
---@field get fun(): any
---@field set fun(value: any) Kept with the chat, and copied by /new.

---@param name string
---@return perch.Integration
function perch.integration(name) end

---@alias perch.Choice string|{ value: string, note: string? }

---@class perch.Command
---@field name string
---@field run fun(arguments: string): perch.Reaction
---@field description? string
---@field usage? string
---@field aliases? string[]
---@field complete? fun(typed: string): perch.Choice[]
---@field yields? boolean If its name is taken already, it is left out, and there is no clash.

---@param command perch.Command
function perch.command(command) end

---@class perch.Key
---@field chord string Such as `alt+b`, `ctrl+shift+y` or `f2`.
---@field run fun(): perch.Reaction
---@field context? "any"|"idle"|"turn"|"selector"
---@field description? string

---@param key perch.Key
function perch.key(key) end

---@param text fun(): string?
function perch.segment(text) end

---@class perch.Renderer
---@field render fun(message: perch.ToolResult|{ text: string }): perch.View?
---@field tool? string One of this extension's tools. Without it, the user's messages.

---@param renderer perch.Renderer
function perch.renderer(renderer) end

---@class perch.Origin
---@field kind "user"|"command"|"question"|"brief"|"result"|"schedule"|"call"
---@field name? string
---@field from? string
---@field child? string
---@field background? boolean

---@class perch.Turn
---@field text string
---@field origin perch.Origin

---@alias perch.Status "done"|"stopped"|"interrupted"|"failed"|"withdrawn"|"cancelled"|"skipped"

---@class perch.EndedTurn: perch.Turn
---@field reply string
---@field status perch.Status

---@class perch.ToolCall
---@field name string
---@field arguments table

---@class perch.ToolResult: perch.ToolCall
---@field text string
---@field failed boolean

---@class perch.OpenedAsk: perch.Ask
---@field card? perch.Card

---@alias perch.Verdict boolean|string|{ block: string|boolean }|{ arguments: table }|nil

---@param event string
---@param hook function
---@overload fun(event: "turn_start", hook: fun(turn: perch.Turn))
---@overload fun(event: "context", hook: fun(turn: perch.Turn): string?)
---@overload fun(event: "turn_end", hook: fun(turn: perch.EndedTurn))
---@overload fun(event: "tool_call", hook: fun(call: perch.ToolCall): perch.Verdict)
---@overload fun(event: "tool_result", hook: fun(result: perch.ToolResult): string?)
---@overload fun(event: "pane", hook: fun(card: perch.Card): { headline: string?, label: string? }?)
---@overload fun(event: "ask", hook: fun(ask: perch.OpenedAsk))
function perch.on(event, hook) end

---Reports a mistake, such as one in a file that the extension reads, and goes on loading.
---@param text string
function perch.problem(text) end

---Runs a registered tool with its hooks, outside the conversation.
---@param name string
---@param arguments? table
---@return { text: string, failed: boolean, status: string?, view: perch.Part? }
function perch.call(name, arguments) end

-- Showing and asking

---Puts a note in the chat. The model does not see it.
---@param view perch.View
---@param title? string
function perch.say(view, title) end

---Replaces the view of the running tool or command.
---@param view perch.View
function perch.show(view) end

---Adds to the live output of the running tool or command.
---@param text string
function perch.progress(text) end

---Puts a notice in the inbox, and pushes it.
---@param text string
function perch.notify(text) end

---Lists a failure in the inbox, with a link to this chat, and pushes it. Without a server it does nothing.
---@param text string
function perch.report_failure(text) end

---Has the footer's segments read again.
function perch.refresh() end

perch.ui = {}

---Whether anyone can be asked. If not, the rest of `perch.ui` raises an error.
---@return boolean
function perch.ui.available() end

---@generic T
---@param prompt string
---@param items T[] Strings, or tables with a `label` and perhaps a `note`.
---@return T? item
---@return integer? index
function perch.ui.pick(prompt, items) end

---@param prompt string
---@param preview? string
---@return boolean
function perch.ui.confirm(prompt, preview) end

---@param prompt string
---@return string?
function perch.ui.input(prompt) end

---It raises an error if `view` has a button or a form.
---@param request { prompt: string, preview: string?, view: perch.View?, payload: string?, yes: string?, no: string? }
---@return boolean approved
---@return string? payload As the user has edited it.
---@return string? reason Why the user has refused, if they said.
function perch.ui.approve(request) end

---@param title string
---@param view perch.View
---@return string? action Nil if the user has closed it.
---@return table<string, string> values The fields of the form that was sent.
function perch.ui.screen(title, view) end

---@class perch.LiveView
---@field title string
---@field draw fun(): perch.View Called at first, and after each key, tap and tick.
---@field on_key? fun(chord: string): any A value other than nil closes the view.
---@field on_action? fun(action: string, values: table<string, string>): any Likewise.
---@field every? number Seconds between redraws.

---@param view perch.LiveView
---@return any value What a handler has returned, or nil if the user has closed it.
function perch.ui.live(view) end

---Has the open live views drawn again, as from a hook or a timer.
function perch.ui.redraw() end

---@param text string
---@return string? text As the user has saved it in their editor, or nil if they cancel.
function perch.ui.edit(text) end

perch.draft = {}

---@return string
function perch.draft.get() end

---@param text string
function perch.draft.set(text) end

perch.commands = {}

---@return { name: string, aliases: string[], description: string, usage: string }[]
function perch.commands.list() end

---@param text string Such as `/mode plan`.
---@return any said
function perch.commands.run(text) end

---@param key? string Such as `defaults.model`.
---@return any value Without a key, a table of them all.
function perch.config(key) end

perch.view = {}

---@class perch.Part
---@field type "text"|"markdown"|"code"|"diff"|"table"|"list"|"steps"|"stack"|"columns"|"form"|"button"

---@param views perch.View[]
---@return perch.Part
function perch.view.columns(views) end

---@param text string|number
---@param tone? "heading"|"dim"|"good"|"bad"
---@return perch.Part
function perch.view.text(text, tone) end

---@param text string
---@return perch.Part
function perch.view.markdown(text) end

---@param text string
---@param language? string
---@return perch.Part
function perch.view.code(text, language) end

---@param text string In the unified format.
---@return perch.Part
function perch.view.diff(text) end

---@param columns string[]
---@param rows (string|number|boolean)[][]
---@return perch.Part
function perch.view.table(columns, rows) end

---@param items perch.View[]
---@param ordered? boolean
---@return perch.Part
function perch.view.list(items, ordered) end

---@class perch.Step
---@field name string
---@field state "waiting"|"running"|"done"|"failed"|"skipped"
---@field pane? string The id of a pane that the step leads to.
---@field note? string
---@field child? string The id of a chat to link to.

---@param stages perch.Step[][]
---@return perch.Part
function perch.view.steps(stages) end

---@param parts perch.View[]
---@return perch.Part
function perch.view.stack(parts) end

---@class perch.Field
---@field name string
---@field label? string
---@field value? string
---@field multiline? boolean
---@field options? string[] Makes it a choice.

---@param fields perch.Field[]
---@param submit? string The button's label.
---@param action? string `submit` if left out.
---@return perch.Part
function perch.view.form(fields, submit, action) end

---@param label string
---@param action? string The label if left out.
---@return perch.Part
function perch.view.button(label, action) end

-- Chats, models, memory and MCP

perch.chat = {}

---@class perch.Usage
---@field input_tokens integer
---@field output_tokens integer
---@field cache_read_tokens integer
---@field cache_write_tokens integer
---@field reasoning_tokens integer

---Where there is no chat, only `cwd`, `project`, `temp` and `agent` are set.
---@class perch.Info
---@field cwd string
---@field project string
---@field temp string
---@field agent string
---@field id string
---@field short_id string
---@field parent? string
---@field title string
---@field model? string
---@field reasoning? perch.Reasoning
---@field mode perch.Mode
---@field messages integer
---@field usage perch.Usage
---@field cost? number In dollars, if the model has prices.
---@field context_tokens integer
---@field context_window? integer

---@return perch.Info
function perch.chat.info() end

---@class perch.Message
---@field role "user"|"assistant"|"tool"|"context"
---@field text string
---@field model? string Of an assistant's message.
---@field name? string Of a tool.
---@field arguments? table Of a tool.

---@return perch.Message[]
function perch.chat.messages() end

---@return { system: string, messages: { role: string, text: string }[] }
function perch.chat.context() end

---@return string path
function perch.chat.folder() end

---Runs a turn, and waits for it. Not from a tool or a hook.
---@param text string
---@return string reply
function perch.chat.prompt(text) end

---Adds text that the model reads, without starting a turn.
---@param text string
function perch.chat.add_context(text) end

---@param change { title: string?, model: string?, reasoning: perch.Reasoning?, mode: perch.Mode?, archived: boolean? }
function perch.chat.change(change) end

---@param focus? string
---@return boolean compacted
function perch.chat.compact(focus) end

---@return string id
function perch.chat.new() end

---@class perch.Task
---@field text string
---@field status "todo"|"doing"|"done"

---@param tasks perch.Task[]
function perch.chat.plan(tasks) end

---@param key string
---@return any
function perch.chat.get(key) end

---@param key string
---@param value any What JSON can hold.
function perch.chat.set(key, value) end

perch.chats = {}

---@class perch.Chat
---@field id string
---@field title string
---@field preview string
---@field cwd string
---@field project string
---@field agent string
---@field parent? string
---@field model? string
---@field reasoning? perch.Reasoning
---@field mode? perch.Mode
---@field modified_at perch.Time
---@field running boolean
---@field unread boolean
---@field archived boolean

---@return perch.Chat[]
function perch.chats.list() end

---@param id? string An id or its start. Without it, the project's latest chat.
---@return perch.Chat
function perch.chats.resolve(id) end

---@param id string
---@return perch.Message[]
function perch.chats.load(id) end

---@param id string
---@param text string
---@return string answer
function perch.chats.ask(id, text) end

perch.models = {}

---@class perch.Model
---@field name string `provider:alias`
---@field id string
---@field levels perch.Reasoning[]
---@field context_window? integer

---@return { models: perch.Model[], providers: string[] }
function perch.models.list() end

---@param model? string The chat's if left out.
---@param reasoning? perch.Reasoning
---@return perch.Model
function perch.models.check(model, reasoning) end

---@class perch.Completion
---@field prompt? string
---@field messages? { role: string, text: string }[]
---@field system? string
---@field model? string
---@field reasoning? perch.Reasoning
---@field schema? perch.Schema

---@param call perch.Completion
---@return any answer Text, or with a schema a value that fits it.
function perch.models.complete(call) end

perch.memory = {}

---@class perch.Note
---@field name string
---@field text string
---@field modified_at perch.Time

---@return perch.Note[]
function perch.memory.list() end

---@param query? string
---@return perch.Note[]
function perch.memory.search(query) end

---@param name string
---@param text string
function perch.memory.save(name, text) end

---@param name string
---@return boolean existed
function perch.memory.delete(name) end

perch.mcp = {}

---The enabled servers. `state` is a sentence, and `tools` has full names for `perch.call`.
---@return { name: string, state: string, tools: string[] }[]
function perch.mcp.servers() end

-- Children, workflows and schedules

perch.agents = {}

---@class perch.Profile
---@field name? string
---@field description? string
---@field prompt? string
---@field model? string
---@field reasoning? perch.Reasoning
---@field tools? string[]

---@class perch.Brief
---@field prompt string
---@field agent? string A profile's name.
---@field profile? perch.Profile In place of `agent`.
---@field id? string An earlier child to go on with.
---@field model? string
---@field reasoning? perch.Reasoning
---@field schema? perch.Schema Makes it a worker, which hands in an object.
---@field branch? string A new child works in a new git worktree, on a new branch of this name.
---@field background? boolean Its result also arrives as a message.

---@class perch.Job
---@field id string The child's chat.
---@field entry string
---@field cwd string The child's folder.
---@field background boolean

---@class perch.JobResult
---@field id string
---@field ok boolean
---@field status perch.Status
---@field text string
---@field value? table A worker's.
---@field error? string

---@return perch.Profile[]
function perch.agents.profiles() end

---@param brief perch.Brief
---@return perch.Job
function perch.agents.spawn(brief) end

---@param job perch.Job
---@return perch.JobResult
function perch.agents.await(job) end

---@param brief perch.Brief
---@return perch.JobResult
function perch.agents.run(brief) end

---@generic K
---@param jobs table<K, perch.Job>
---@return table<K, perch.JobResult>
function perch.agents.await_all(jobs) end

---@param jobs perch.Job[]
---@return perch.JobResult result
---@return integer index
function perch.agents.await_any(jobs) end

---@param job perch.Job
function perch.agents.cancel(job) end

---Runs Lua that is not trusted, with nothing but `agents` and `print`.
---@param source string
---@param limits? { children: integer?, seconds: integer? } By default 32 and 3600.
---@return any value
---@return string printed
function perch.agents.script(source, limits) end

---@class perch.WorkflowStep
---@field name string
---@field prompt string
---@field needs string[]
---@field stage integer From 0.
---@field agent? string
---@field pane? string
---@field model? string
---@field reasoning? perch.Reasoning

---@return { name: string, description: string, source: string, steps: perch.WorkflowStep[] }[]
function perch.workflows() end

perch.schedules = {}

---@class perch.ScheduleSpec
---@field prompt string
---@field cron? string
---@field every? string Such as `30m`.
---@field at? string Such as `2027-01-31 09:00`.
---@field time_zone? string
---@field pane? string
---@field on? "finished"|"failed"
---@field once? boolean
---@field cwd? string
---@field agent? string

---@class perch.Schedule
---@field name string
---@field spec perch.ScheduleSpec
---@field from_config boolean
---@field session? string
---@field next_at? perch.Time
---@field last? string
---@field paused boolean
---@field upcoming perch.Time[]
---@field results { at: perch.Time, text: string }[]

---@return perch.Schedule[]
function perch.schedules.list() end

---@param name string
---@param spec perch.ScheduleSpec
function perch.schedules.add(name, spec) end

---@param name string
function perch.schedules.remove(name) end

-- Panes. A `pane` is a card's `id`, `tmux_pane`, `place` or `label`.

perch.panes = {}

---@class perch.Option
---@field label string
---@field effect "once"|"standing"|"refuse"|"unknown"
---@field note? string
---@field checked? boolean

---@class perch.Ask
---@field id string
---@field kind "approval"|"choice"|"question"|"secret"|"picker"
---@field prompt string
---@field subject? string The command, diff or plan.
---@field partial boolean The subject or the options seem to go on out of sight.
---@field options perch.Option[]
---@field selected? integer The option under the cursor, from 0.
---@field takes_text boolean
---@field pane? string
---@field agent? { session: string?, name: string, payload: string?, html: string? } Set if a chat asks.
---@field opened_at perch.Time

---@class perch.Details
---@field verb? string
---@field elapsed? string
---@field tokens? string
---@field mode? { kind: "normal"|"plan"|"accept_edits"|"bypass", word: string }
---@field model? string
---@field context_used? integer Percent.
---@field cost? string
---@field tasks perch.Task[]
---@field subagents { name: string, doing: string }[]
---@field last_message? string

---@class perch.Card
---@field id string
---@field tmux_pane string Such as `%3`.
---@field place string `session:window.pane`
---@field host? string Its name under `[hosts]`.
---@field lost? boolean Its host cannot be reached.
---@field label string
---@field program string An id of the process in the foreground, for `perch.panes.send`.
---@field tool string An agent's name, `shell` or `other`.
---@field tool_name string
---@field tool_mark string
---@field cwd string
---@field folder string `cwd` with `~` for home.
---@field project string The repository's name, or else the folder's.
---@field branch? string
---@field state "waiting"|"running"|"idle"
---@field waiting_on? "user"|"external"
---@field since perch.Time
---@field headline string
---@field read_by "agent"|"model"|"shape"|"lua"
---@field record? "read"|"not_found" Whether the agent's own record of its session is read.
---@field outcome? "done"|"failed"|"stopped" How the last turn or command ended, if that is known.
---@field ask? perch.Ask
---@field details perch.Details
---@field command? { text: string, finished: boolean, ran_secs: integer?, exit_status: integer? }
---@field draft? string
---@field reader_note? { reason: string, read_at: perch.Time? }
---@field unseen? { at: perch.Time, worked_secs: integer }
---@field dead boolean
---@field muted boolean
---@field name string Its task, program, project, branch and address, for people.
---@field address string Such as `%3` or `build:%3`.
---@field is_agent boolean
---@field at_rest? boolean Only from `wait`: whether it would take a message.

---@alias perch.Delivery "held"|"sent"|"confirmed"|"failed"

---@return perch.Card[]
function perch.panes.list() end

---@param pane string
---@return perch.Card
function perch.panes.find(pane) end

---@param pane string
---@param scrollback? boolean
---@return string
function perch.panes.read(pane, scrollback) end

---@param pane string
---@return { at: perch.Time, text: string }[]
function perch.panes.history(pane) end

---Types the text and Enter, without asking the user.
---@param pane string
---@param text string
---@param program? string A card's `program`. If another has the pane by then, this raises an error.
---@return perch.Delivery
function perch.panes.send(pane, text, program) end

---Waits until it rests or asks something.
---@param pane string
---@param timeout? number Seconds.
---@return perch.Card
function perch.panes.wait(pane, timeout) end

---@param ask string The ask's id.
---@param answer integer|string An option's number from 1, or text.
---@return perch.Delivery
function perch.panes.answer(ask, answer) end

---@class perch.Commands
---@field copy string[]
---@field setup string
---@field check string
---@field run string

---@class perch.PaneTask
---@field folder string
---@field launcher string
---@field prompt string
---@field agent_only? boolean Holds the prompt until an agent runs in the pane.
---@field host? string
---@field worktree? boolean True if left out.
---@field branch? string
---@field commands? perch.Commands The user has agreed to these for the project.

---@alias perch.Ending "working"|"done"|"failed"|"stopped"|"unknown"|"closed"

---@param folder string
---@param host? string
---@return { commands: perch.Commands, agreed: boolean }?
function perch.panes.commands(folder, host) end

---@param task perch.PaneTask
---@return perch.Card
function perch.panes.start(task) end

---@param panes string[]
---@param timeout? number Seconds.
---@return { pane: string, state: perch.Ending }[]
function perch.panes.wait_any(panes, timeout) end

---@param panes string[]
---@param timeout? number Seconds.
---@return { pane: string, state: perch.Ending }[]
function perch.panes.wait_all(panes, timeout) end

---@param pane string
---@param check? boolean
function perch.panes.follow(pane, check) end

---@param pane string
---@return { name: string, state: perch.Ending, conversation: string, files: table[], diff: string, check: table? }
function perch.panes.result(pane) end

---@param pane string
---@return { passed: boolean, output: string }
function perch.panes.check(pane) end

---Always asks the user.
---@param pane string
---@param how "commit"|"merge"|"squash"|"push"|"pull_request"|"discard"
---@param message? string
---@return { text: string, link: string? }
function perch.panes.finish(pane, how, message) end

---@param pane string
function perch.panes.close(pane) end

-- Permissions. Each asks if the chat's mode and rules say so, and raises an error on a refusal.

perch.permit = {}

---@param path string
---@return string resolved
function perch.permit.read(path) end

---@param path string
---@param diff? string
---@return string resolved
function perch.permit.edit(path, diff) end

---@param url string
---@return string[] addresses For `perch.http`.
function perch.permit.fetch(url) end

---@param name string What rules call it.
---@param prompt? string
---@param preview? string
function perch.permit.tool(name, prompt, preview) end

--- Asks before a pane is read, unless it holds an agent or is in the chat's project.
---@param pane string
function perch.permit.pane(pane) end

---@param tasks perch.PaneTask[]
---@param check? boolean
---@return boolean[] checks Whether each task has a check to run.
function perch.permit.tasks(tasks, check) end

---@class perch.SandboxOptions
---@field read? string[] Further paths to show the command. Each is asked for.
---@field write? string[] Further folders for it to write in. Each is asked for, and made if it is missing.
---@field timeout? number Seconds; 120 if left out.
---@field network? boolean
---@field outside? boolean
---@field on_output? fun(text: string)

---@param command string
---@param options? perch.SandboxOptions
---@return { status: integer, timed_out: boolean, output: string }
function perch.sandbox(command, options) end

-- Files, processes, HTTP and time. Of these, only `perch.fs.change` asks for permission.

perch.fs = {}

---@param path string
---@return string
function perch.fs.read(path) end

---@param path string
---@param text string
---@param expected? string Fail unless the file still holds this.
function perch.fs.write(path, text, expected) end

---Asks for permission with the diff, and writes.
---@param path string
---@param transform fun(old: string?, like_the_file: fun(text: string): string): string
---@return perch.Result
function perch.fs.change(path, transform) end

---@param path string
---@return { kind: "file"|"folder"|"other", size: integer, modified: integer }? stat `modified` is in seconds.
function perch.fs.stat(path) end

---@param path string
---@return string[] names A folder's ends in a slash.
function perch.fs.list(path) end

---@param path string
---@return string
function perch.fs.relative(path) end

---@class perch.DocumentQuery
---@field own? string A folder in Perch's config, and in the project's `.perch`.
---@field home? string[] Folders from your home.
---@field project? string[] Folders from the project.
---@field file? string Only files of this name, which are then named by their folders.

---@class perch.Document
---@field name string Its path within the folder, without `.md`.
---@field path string
---@field fields table<string, any> Its front matter, with the keys in lower case.
---@field body string

---Markdown files: yours and then the project's, and `own` last in each.
---@param query perch.DocumentQuery
---@return perch.Document[] documents
---@return string[] problems
function perch.fs.documents(query) end

---@class perch.FindQuery
---@field path? string
---@field glob? string
---@field limit? integer

---@param query perch.FindQuery
---@return string[] paths
---@return boolean more
function perch.fs.find(query) end

---@class perch.GrepQuery: perch.FindQuery
---@field pattern string A regular expression.
---@field ignore_case? boolean
---@field literal? boolean

---@param query perch.GrepQuery
---@return { path: string, line: integer, text: string }[] matches
---@return boolean more
---@return string[] notes They name files that hold secrets and were left out, and files that are not text.
function perch.fs.grep(query) end

---@class perch.RunOptions
---@field cwd? string
---@field env? table<string, string> In place of Perch's own.
---@field stdin? string
---@field timeout? number Seconds; 120 if left out.
---@field on_output? fun(text: string)

---@param argv string[]
---@param options? perch.RunOptions
---@return { status: integer, timed_out: boolean, stdout: string, stderr: string }
function perch.run(argv, options) end

---@class perch.Request
---@field url string
---@field method? string
---@field headers? table<string, string>
---@field body? string
---@field timeout? number Seconds; 60 if left out.
---@field addresses? string[] Connect to these alone, and follow no redirect.

---@param request perch.Request|string
---@return { status: integer, headers: table<string, string>, body: string, redirect: string? }
function perch.http(request) end

---@param seconds number
function perch.sleep(seconds) end

---@param functions (fun(): any)[]
---@return any[] results
function perch.parallel(functions) end

---@param seconds number
---@param callback fun()
---@return fun() cancel
function perch.after(seconds, callback) end

---@param seconds number
---@param callback fun()
---@return fun() cancel
function perch.every(seconds, callback) end

perch.json = {}

---JSON's null, inside a list.
---@type any
perch.json.null = "null"

---@param value any
---@return string
function perch.json.encode(value) end

---@param text string
---@return any
function perch.json.decode(text) end

---An empty table that is encoded as `{}`.
---@return table
function perch.json.object() end

---@param schema perch.Schema
---@param value any
---@return boolean fits
---@return string? faults
function perch.json.validate(schema, value) end

perch.text = {}

---@param old string
---@param new string
---@return string diff In the unified format.
function perch.text.diff(old, new) end

--- By the byte-order mark, else by `charset`, else as UTF-8. Nothing is guessed or replaced.
---@param bytes string
---@param charset? string
---@return string? text
---@return string detail The encoding's name or, without a text, the cause.
function perch.text.decode(bytes, charset) end

---@param html string
---@return string
function perch.text.from_html(html) end

---@param number number
---@param noun string
---@param plural? string
---@return string
function perch.text.count(number, noun, plural) end
