import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";

const CHECKS = [
  { __typename: "CheckRun", name: "unit", status: "COMPLETED", conclusion: "SUCCESS" },
  { __typename: "CheckRun", name: "lint", status: "COMPLETED", conclusion: "FAILURE" },
  { __typename: "StatusContext", context: "deploy", state: "PENDING" },
];

/** Stands in for GitHub's API, for the real `gh` of one home folder. That sends all it has to a socket there. */
export class GitHub {
  /** The input of each pull request that was created. */
  created = [];
  #server = http.createServer(async (request, response) => {
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ data: this.#answer(await json(request)) }));
  });

  async start(home) {
    const [folder, socket] = [path.join(home, ".config/gh"), path.join(home, "github")];
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(path.join(folder, "config.yml"), `version: "1"\nhttp_unix_socket: ${socket}\n`);
    fs.writeFileSync(path.join(folder, "hosts.yml"), "github.com:\n  user: test\n  oauth_token: none\n");
    await once(this.#server.listen(socket), "listening");
  }

  stop() {
    this.#server.close();
  }

  #answer({ query, variables }) {
    const commit = { statusCheckRollup: { contexts: { nodes: CHECKS, pageInfo: {} } } };
    const url = "https://github.com/example/shop/pull/7";
    const pullRequest = { id: "PR", number: 7, url, state: "OPEN", statusCheckRollup: { nodes: [{ commit }] } };
    if (query.includes("createPullRequest")) {
      this.created.push(variables.input);
      return { createPullRequest: { pullRequest } };
    }
    const open = this.created.map(({ headRefName, baseRefName }) => ({ ...pullRequest, headRefName, baseRefName }));
    const repository = {
      id: "REPO",
      name: "shop",
      owner: { login: "example" },
      viewerPermission: "WRITE",
      defaultBranchRef: { name: "main" },
      pullRequests: { nodes: open, totalCount: open.length, pageInfo: {} },
      pullRequest,
    };
    return query.includes("repo_000") ? { viewer: { login: "test" }, repo_000: repository } : { repository };
  }
}
