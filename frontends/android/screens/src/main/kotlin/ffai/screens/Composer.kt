package ffai.screens

import androidx.compose.foundation.horizontalScroll
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.navigationBarsPadding
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.layout.size
import androidx.compose.foundation.rememberScrollState
import androidx.compose.material.icons.Icons
import androidx.compose.material.icons.filled.Add
import androidx.compose.material.icons.filled.Close
import androidx.compose.material.icons.filled.Send
import androidx.compose.material3.AssistChip
import androidx.compose.material3.FilledIconButton
import androidx.compose.material3.FilledTonalIconButton
import androidx.compose.material3.Icon
import androidx.compose.material3.IconButton
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.OutlinedTextField
import androidx.compose.material3.Text
import androidx.compose.runtime.Composable
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.saveable.Saver
import androidx.compose.runtime.saveable.rememberSaveable
import androidx.compose.runtime.setValue
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.unit.dp
import ffai.api.chat.Attachment
import ffai.api.queryengine.SendMessageRequest
import ffai.core.Client
import ffai.core.json

private const val MAX_FILES = 20

private val filesSaver = Saver<List<Attachment>, String>({ json.encodeToString(it) }, { json.decodeFromString(it) })

/** What is written stays here unless it is safely in the outbox. */
@Composable
internal fun Client.Composer(thread: String, stop: (() -> Unit)?) = Column(Modifier.navigationBarsPadding().padding(12.dp, 8.dp)) {
    var text by rememberSaveable { mutableStateOf("") }
    var attached by rememberSaveable(stateSaver = filesSaver) { mutableStateOf(emptyList()) }
    var uploading by remember { mutableStateOf("") }
    val attempt = rememberAttempt()
    val empty = text.isBlank() && attached.isEmpty()

    suspend fun attach() {
        uploading = ""
        val picked = app.phone.pickFiles()
        require(attached.size + picked.size <= MAX_FILES) { t("A message may have $MAX_FILES files.", "每条消息最多可带 $MAX_FILES 个文件。") }
        for (file in picked) {
            uploading = file.name
            val stored = server.upload(file.name, file.read())
            attached += stored
        }
        uploading = ""
    }

    fun submit() = attempt {
        send(thread, SendMessageRequest(text.trim(), attachmentIds = attached.map { it.id }))
        text = ""
        attached = emptyList()
    }

    Problem(attempt.failure)
    if (attempt.busy && uploading.isNotEmpty()) Note(t("Uploading $uploading…", "正在上传 $uploading…"))
    Row(Modifier.horizontalScroll(rememberScrollState()), spaced) {
        for (file in attached) AssistChip({ attached -= file }, { FileName(file) }, trailingIcon = { Icon(Icons.Filled.Close, t("Remove", "移除"), Modifier.size(18.dp)) })
    }
    Row(horizontalArrangement = spaced, verticalAlignment = Alignment.CenterVertically) {
        OutlinedTextField(
            text, { text = it }, Modifier.weight(1f),
            placeholder = { Text(t("Message", "输入消息")) }, maxLines = 6, shape = MaterialTheme.shapes.extraLarge,
            leadingIcon = { IconButton({ attempt { attach() } }, enabled = !attempt.busy) { Icon(Icons.Filled.Add, t("Attach files", "添加附件")) } },
        )
        if (stop != null && empty) {
            FilledTonalIconButton(stop) { Icon(Icons.Filled.Close, t("Stop", "停止")) }
        } else {
            FilledIconButton({ submit() }, enabled = !empty && !attempt.busy) { Icon(Icons.Filled.Send, t("Send", "发送")) }
        }
    }
}
