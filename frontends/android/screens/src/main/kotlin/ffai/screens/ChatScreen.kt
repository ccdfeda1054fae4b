package ffai.screens

import androidx.compose.foundation.layout.Box
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.heightIn
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.layout.size
import androidx.compose.foundation.rememberScrollState
import androidx.compose.foundation.verticalScroll
import androidx.compose.material.icons.Icons
import androidx.compose.material.icons.filled.Delete
import androidx.compose.material.icons.outlined.ThumbUp
import androidx.compose.material3.Icon
import androidx.compose.material3.IconButton
import androidx.compose.material3.IconToggleButton
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.collectAsState
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.setValue
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.draw.rotate
import androidx.compose.ui.unit.dp
import ffai.api.queryengine.AnswerPermissionRequest
import ffai.api.queryengine.CancelTurnRequest
import ffai.api.queryengine.DisplayAction
import ffai.api.queryengine.EraseSessionRequest
import ffai.api.queryengine.GetSessionRequest
import ffai.api.queryengine.QueryEngineService
import ffai.api.queryengine.RateTurnRequest
import ffai.api.queryengine.SaveDisplayRequest
import ffai.api.queryengine.SendMessageRequest
import ffai.api.queryengine.StopTaskRequest
import ffai.api.queryengine.TaskService
import ffai.api.tooldispatch.DrawChartRequest
import ffai.core.Client
import ffai.core.Conversation
import ffai.core.Page
import ffai.core.Turn
import ffai.core.Unsent
import ffai.core.Watched
import ffai.core.watchSession

@Composable
internal fun Client.ChatScreen(thread: String) {
    val mail by outbox.mail.collectAsState()
    val session = mail.sessionOf(thread)
    var watched by remember { mutableStateOf(Watched()) }
    var title by remember { mutableStateOf("") }
    var erasing by remember { mutableStateOf(false) }
    val conversation = watched.conversation
    val attempt = rememberAttempt()
    val lost = whileVisible(session) { if (session != null) server.watchSession(session, watched.conversation).collect { watched = it } }
    whileVisible(session, conversation.turns.size) { if (session != null) title = server.call(QueryEngineService.getSession, GetSessionRequest(session)).title }

    val id = session.orEmpty()
    Screen(title.ifEmpty { if (session == null) t("New chat", "新对话") else "" }, app.navigation::back, {
        if (session != null) IconButton({ erasing = true }) { Icon(Icons.Filled.Delete, t("Delete", "删除")) }
    }) {
        Transcript(
            watched,
            answer = { toolUseId, it -> server.call(QueryEngineService.answerPermission, AnswerPermissionRequest(id, toolUseId, it.decision, it.reason, it.answers)) },
            display = { DisplayCard(id, it, conversation) },
            actions = { TurnActions(id, it) },
        ) {
            mail.unsentIn(thread).forEach { UnsentBubble(it) }
            Problem(lost ?: attempt.failure)
        }
        Progress(id, conversation)
        Composer(thread, conversation.runningTurn?.let { turn -> { attempt { server.call(QueryEngineService.cancelTurn, CancelTurnRequest(id, turn.id)) } } })
    }
    if (erasing) {
        Confirm(t("Delete this conversation for good?", "永久删除此对话？"), t("Delete", "删除"), { erasing = false }) {
            attempt {
                server.call(QueryEngineService.eraseSession, EraseSessionRequest(id))
                app.navigation.back()
            }
        }
    }
}

internal val Unsent.text get() = request.text.ifEmpty { if (request.attachmentIds.isEmpty()) "" else t("Attached files", "附件") }

@Composable
private fun Client.UnsentBubble(message: Unsent) = Column(horizontalAlignment = Alignment.End) {
    Bubble(message.text, if (message.refusal == null) t("Waiting to be sent", "等待发送") else "")
    message.refusal?.let {
        Note(it, colors.error)
        Row {
            TextButton({ outbox.retry(message) }) { Text(t("Try again", "重试")) }
            TextButton({ outbox.discard(message) }) { Text(t("Discard", "放弃")) }
        }
    }
}

@Composable
private fun Client.TurnActions(session: String, turn: Turn) {
    val attempt = rememberAttempt()
    if (turn.answer.isEmpty()) return
    Row(verticalAlignment = Alignment.CenterVertically) {
        TextButton({ attempt { app.phone.writeClipboard(turn.answer) } }) { Text(t("Copy", "复制")) }
        for ((rating, label) in mapOf("up" to t("Good answer", "回答得好"), "down" to t("Bad answer", "回答得不好"))) {
            IconToggleButton(turn.rating == rating, { on -> attempt { server.call(QueryEngineService.rateTurn, RateTurnRequest(session, turn.id, if (on) rating else "none")) } }) {
                Icon(Icons.Outlined.ThumbUp, label, Modifier.size(18.dp).rotate(if (rating == "up") 0f else 180f))
            }
        }
        Problem(attempt.failure)
    }
}

@Composable
private fun Client.DisplayCard(session: String, surfaceId: String, conversation: Conversation) {
    val display = conversation.displays[surfaceId]?.takeUnless { it.hidden } ?: return
    val attempt = rememberAttempt()
    val sending = rememberAttempt()
    val saved = conversation.saved[surfaceId]
    Panel {
        Row(verticalAlignment = Alignment.CenterVertically) {
            Box(Modifier.weight(1f)) { Heading(display.title) }
            if (saved != null) TextButton({ app.navigation.open(Page.Artifact(saved)) }) { Text(t("In the library", "已在资料库")) }
            TextButton({ attempt { server.call(QueryEngineService.saveDisplay, SaveDisplayRequest(session, surfaceId)) } }) { Text(t("Save", "保存")) }
        }
        Problem(attempt.failure ?: sending.failure)
        DisplayView(display, DisplayHost(DrawChartRequest(session, surfaceId)) { path, values ->
            sending { send(session, SendMessageRequest(action = DisplayAction(surfaceId, path, values))) }
        })
    }
}

/** The agent's to-do list, and what it has running or due. */
@Composable
private fun Client.Progress(session: String, conversation: Conversation) {
    val todos = conversation.todos
    val tasks = conversation.tasks.values.filter { it.status == "pending" || it.status == "in_progress" }
    val done = todos.count { it.status == "completed" }
    var open by remember { mutableStateOf(false) }
    val attempt = rememberAttempt()
    if (done == todos.size && tasks.isEmpty()) return
    Column(Modifier.padding(horizontal = 16.dp).heightIn(max = 240.dp).verticalScroll(rememberScrollState())) {
        Rule()
        TextButton({ open = !open }) { Text(t("Tasks", "任务") + " $done/${todos.size + tasks.size}") }
        if (open) {
            todos.forEach { Text(joined(it.content, stateName(it.status)), style = fonts.bodyMedium) }
            for (task in tasks) {
                Row(verticalAlignment = Alignment.CenterVertically) {
                    Text(joined(task.description, stateName(task.status), shortTime(task.dueTime)), Modifier.weight(1f), style = fonts.bodyMedium)
                    TextButton({ attempt { server.call(TaskService.stopTask, StopTaskRequest(session, task.id)) } }) { Text(t("Stop", "停止")) }
                }
            }
            Problem(attempt.failure)
        }
    }
}
