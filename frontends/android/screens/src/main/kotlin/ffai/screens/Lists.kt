package ffai.screens

import androidx.compose.foundation.clickable
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.lazy.LazyColumn
import androidx.compose.foundation.lazy.items
import androidx.compose.material.icons.Icons
import androidx.compose.material.icons.filled.Add
import androidx.compose.material.icons.filled.Refresh
import androidx.compose.material.icons.filled.Search
import androidx.compose.material3.FilledIconButton
import androidx.compose.material3.Icon
import androidx.compose.material3.IconButton
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.OutlinedTextField
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.collectAsState
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.saveable.rememberSaveable
import androidx.compose.runtime.setValue
import androidx.compose.ui.Modifier
import androidx.compose.ui.text.style.TextOverflow
import androidx.compose.ui.unit.dp
import ffai.api.inbox.ListNotificationsRequest
import ffai.api.inbox.NotificationService
import ffai.api.orchestrator.EmployeeTaskService
import ffai.api.orchestrator.ListTasksRequest
import ffai.api.queryengine.ListSessionsRequest
import ffai.api.queryengine.QueryEngineService
import ffai.api.storage.ListArtifactsRequest
import ffai.api.storage.StorageService
import ffai.core.Client
import ffai.core.Page
import ffai.core.failureOf
import kotlinx.coroutines.delay

private class Entry(val id: String, val title: String, val note: String, val urgent: Boolean = false, val open: () -> Unit)

private class Entries(val entries: List<Entry>, val nextPageToken: String)

/** A tab that lists what [load] returns for a search and a page token. */
@Composable
private fun Client.Listing(
    title: String,
    empty: String,
    searchable: Boolean,
    action: @Composable () -> Unit = {},
    first: List<Entry> = emptyList(),
    load: suspend (query: String, pageToken: String) -> Entries,
) {
    var query by rememberSaveable { mutableStateOf("") }
    var shown by remember { mutableStateOf<Entries?>(null) }
    var reloads by remember { mutableStateOf(0) }
    val more = rememberAttempt()
    var failure by remember { mutableStateOf<Exception?>(null) }
    whileVisible(query, reloads, first.size) {
        if (query.isNotEmpty()) delay(250)
        // It keeps itself fresh until the user asks for a second page.
        do {
            failure = failureOf { shown = load(query, "") }
            val loaded = shown
            delay(10_000)
        } while (shown === loaded)
    }
    Screen(title, actions = {
        IconButton({ reloads++ }) { Icon(Icons.Filled.Refresh, t("Refresh", "刷新")) }
        action()
    }) {
        if (searchable) {
            OutlinedTextField(
                query, { query = it.take(200) }, Modifier.fillMaxWidth().padding(16.dp, 4.dp),
                placeholder = { Text(t("Search", "搜索")) }, leadingIcon = { Icon(Icons.Filled.Search, null) }, singleLine = true, shape = MaterialTheme.shapes.extraLarge,
            )
        }
        Problem(failure ?: more.failure, Modifier.padding(16.dp))
        val entries = (first + shown?.entries.orEmpty()).distinctBy { it.id }
        if (shown != null && entries.isEmpty()) Text(empty, Modifier.padding(16.dp), colors.onSurfaceVariant)
        LazyColumn {
            items(entries) { entry ->
                Column(Modifier.fillMaxWidth().clickable(onClick = entry.open).padding(16.dp, 12.dp)) {
                    Text(entry.title.ifEmpty { t("Untitled", "未命名") }, maxLines = 2, overflow = TextOverflow.Ellipsis, style = fonts.bodyLarge)
                    Note(entry.note, if (entry.urgent) colors.primary else colors.onSurfaceVariant)
                }
            }
            shown?.takeIf { it.nextPageToken.isNotEmpty() }?.let { page ->
                item {
                    TextButton({ more { load(query, page.nextPageToken).let { if (shown === page) shown = Entries(page.entries + it.entries, it.nextPageToken) } } }) {
                        Text(t("Show more", "显示更多"))
                    }
                }
            }
        }
    }
}

@Composable
internal fun Client.ChatsScreen() {
    val mail by outbox.mail.collectAsState()
    val unsent = mail.unsent.distinctBy { it.thread }.map { Entry(it.thread, it.text, t("Not sent yet", "尚未发送"), true) { app.navigation.open(Page.Chat(it.thread)) } }
    val start = @Composable { FilledIconButton({ app.navigation.open(Page.Chat()) }) { Icon(Icons.Filled.Add, t("New chat", "新对话")) } }
    Listing(t("Chats", "对话"), t("No conversations.", "没有对话。"), true, start, unsent) { query, token ->
        val page = server.call(QueryEngineService.listSessions, ListSessionsRequest(query, pageToken = token))
        Entries(page.sessions.map {
            Entry(it.id, it.title, joined(stateName(it.status), it.project, shortTime(it.updateTime)), it.status == "waiting") { app.navigation.open(Page.Chat(it.id)) }
        }, page.nextPageToken)
    }
}

@Composable
internal fun Client.TasksScreen() = Listing(t("Tasks", "任务"), t("No tasks. Ask the agent to hand work to a digital employee.", "没有任务。可以请智能体把工作交给数字员工。"), false) { _, token ->
    val page = server.call(EmployeeTaskService.listTasks, ListTasksRequest(pageToken = token))
    Entries(page.tasks.map {
        Entry(it.id, it.title, joined(stateName(it.state), it.employee, shortTime(it.createTime)), it.state == "waiting_approval") { app.navigation.open(Page.Task(it.id)) }
    }, page.nextPageToken)
}

@Composable
internal fun Client.LibraryScreen() = Listing(t("Library", "资料库"), t("No artifacts. Save a display to keep it here.", "没有内容。保存的展示会留在这里。"), true) { query, token ->
    val page = server.call(StorageService.listArtifacts, ListArtifactsRequest(query, pageToken = token))
    Entries(page.artifacts.map { Entry(it.id, it.title, joined(*it.tags.toTypedArray(), shortTime(it.createTime))) { app.navigation.open(Page.Artifact(it.id)) } }, page.nextPageToken)
}

@Composable
internal fun Client.InboxScreen() = Listing(t("Inbox", "收件箱"), t("No notifications.", "没有通知。"), false) { _, token ->
    val page = server.call(NotificationService.listNotifications, ListNotificationsRequest(pageToken = token))
    Entries(page.notifications.map {
        val state = if (it.waiting) stateName("waiting") else if (it.read) "" else t("Unread", "未读")
        Entry(it.id, it.arguments["title"] ?: it.arguments["text"] ?: kindName(it.kind), joined(state, kindName(it.kind), shortTime(it.createTime)), !it.read) { open(it) }
    }, page.nextPageToken)
}

fun kindName(kind: String) = when {
    kind.endsWith("_approval") || kind == "held_call" || kind == "business_reminder" -> t("Approval", "审批")
    kind == "question" -> t("Question", "提问")
    kind.endsWith("_ended") || kind == "schedule_ran" -> t("Finished work", "工作已结束")
    else -> t("Update", "动态")
}
