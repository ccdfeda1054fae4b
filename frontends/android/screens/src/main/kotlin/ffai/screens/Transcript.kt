package ffai.screens

import androidx.compose.foundation.background
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.ColumnScope
import androidx.compose.foundation.layout.PaddingValues
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.layout.heightIn
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.lazy.LazyColumn
import androidx.compose.foundation.lazy.items
import androidx.compose.foundation.text.selection.SelectionContainer
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.Surface
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.saveable.rememberSaveable
import androidx.compose.runtime.setValue
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.unit.dp
import ffai.api.chat.Attachment
import ffai.core.Item
import ffai.core.Link
import ffai.core.Turn
import ffai.core.Watched

/** The newest is at the bottom, and the list stays there while text grows. [display] draws one by its id. */
@Composable
internal fun ColumnScope.Transcript(
    watched: Watched,
    answer: suspend (toolUseId: String, Answer) -> Unit,
    display: @Composable (surfaceId: String) -> Unit = { id -> watched.conversation.displays[id]?.takeUnless { it.hidden }?.let { Code(it.fallback) } },
    actions: @Composable (Turn) -> Unit = {},
    footer: @Composable ColumnScope.() -> Unit = {},
) {
    if (watched.link == Link.Reconnecting) {
        Text(t("Reconnecting…", "正在重新连接…"), Modifier.fillMaxWidth().background(colors.tertiaryContainer).padding(16.dp, 4.dp), colors.onTertiaryContainer)
    }
    val turns = watched.conversation.turns
    // A lazy list crashes on a repeated key.
    val lines = remember(turns) { turns.flatMapIndexed { at, turn -> (turn.items.distinctBy { it.key } + null).map { Triple("$at/${it?.key}", turn, it) } }.asReversed() }
    LazyColumn(Modifier.weight(1f).fillMaxWidth(), contentPadding = PaddingValues(16.dp, 0.dp), reverseLayout = true, verticalArrangement = spaced) {
        // Always first and never empty, so that it anchors the scrolling.
        item("footer") { Column(Modifier.heightIn(min = 1.dp), spaced, content = footer) }
        items(lines, { it.first }) { (_, turn, item) ->
            when (item) {
                null -> Ending(turn, actions)
                is Item.User -> Bubble(item.event.content, files = item.event.attachments)
                is Item.Text -> if (item.thinking) Thinking(item.content) else SelectionContainer { Markdown(item.content) }
                // The server draws snapshots itself.
                is Item.Tool -> item.openRequest?.takeIf { it.type == "permission_request" }?.let { request -> RequestCard(request) { answer(item.key, it) } } ?: ToolCard(item)
                is Item.Drawing -> display(item.surfaceId)
                is Item.Agent -> Panel {
                    Text(item.task.description, style = fonts.labelLarge)
                    Note(joined(t("Sub-agent", "子智能体"), stateName(item.task.status), item.task.activity))
                }
                is Item.Notice -> Note(noticeText(item.event))
                is Item.Notification -> Panel { Note(joined(item.event.name, item.event.content)) }
            }
        }
    }
}

@Composable
internal fun Bubble(text: String, note: String = "", files: List<Attachment> = emptyList()) = Column(Modifier.fillMaxWidth().padding(start = 40.dp), horizontalAlignment = Alignment.End) {
    if (text.isNotEmpty()) {
        Surface(shape = MaterialTheme.shapes.large, color = colors.primaryContainer) { Text(text, Modifier.padding(14.dp, 10.dp), style = fonts.bodyLarge) }
    }
    Files(files)
    Note(note)
}

@Composable
private fun Thinking(text: String) = Column {
    var open by rememberSaveable { mutableStateOf(false) }
    TextButton({ open = !open }) { Text(t("Thinking", "思考过程")) }
    if (open) Note(text)
}

@Composable
private fun Ending(turn: Turn, actions: @Composable (Turn) -> Unit) = Column {
    val result = turn.result
    if (result == null) {
        Note(if (turn.items.any { it is Item.Tool && it.openRequest != null }) stateName("waiting") else t("Working…", "正在处理…"))
    } else {
        Note(result.error, colors.error)
        Note(joined(stateName(result.subtype), if (result.stopReason.isEmpty()) "" else t("The answer is incomplete", "回答不完整"), result.warning))
        actions(turn)
    }
}
