// SPDX-License-Identifier: GPL-2.0-or-later
// As much of ClickHouse's HTTP interface as ovprof uses, on loopback, in front of chdb: a current
// ClickHouse engine that has no server. It is one node, and has no users.
// Usage: NODE_PATH=CHDB/node_modules node chdb_server.js DIRECTORY PORT
'use strict';
const fs = require('fs');
const http = require('http');
const zlib = require('zlib');
const { Session } = require('chdb');

const [directory, port] = process.argv.slice(2);
const session = new Session(`${directory}/chdb`);
const rowsFile = `${directory}/rows`;

async function run(statement) {
  return (await session.queryAsync(statement, { format: 'TabSeparated' })).bytes();
}

// The body is a statement, or the rows for the one in the URL. Other parameters are settings.
async function answer(request, body) {
  const parameters = Object.fromEntries(new URL(request.url, 'http://127.0.0.1').searchParams);
  const { database = 'default', query, wait_end_of_query: _, ...settings } = parameters;
  await run(`USE ${database}`);
  for (const [name, value] of Object.entries(settings))
    await run(`SET ${name} = ${value}`);
  if (!query)
    return run(body.toString());
  fs.writeFileSync(rowsFile, request.headers['content-encoding'] ? zlib.gunzipSync(body) : body);
  return run(query.replace(' FORMAT ', ` FROM INFILE '${rowsFile}' FORMAT `));
}

// A session has one current database, so requests take turns.
let turn = Promise.resolve();
http.createServer((request, response) => {
  const pieces = [];
  request.on('data', (piece) => pieces.push(piece)).on('end', () => {
    turn = turn.then(() => answer(request, Buffer.concat(pieces))).then(
      (bytes) => response.end(bytes),
      (error) => response.writeHead(500).end(error.message.replace(/^.*?(?=Code: )/s, '')));
  });
}).listen(port, '127.0.0.1');
